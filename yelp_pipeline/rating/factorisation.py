"""Biased matrix factorisation by alternating least squares (ALS), a reference in evaluations.

rating = mean + user_bias + item_bias + user_factors . item_factors
"""

import numpy as np
from scipy import sparse

from yelp_pipeline.rating.history import RatingHistory

RANK = 4
EPOCHS = 3
BIAS_PENALTY, FACTOR_PENALTY = 8, 25
MAX_RATINGS = 1_000_000


def predict_als(ratings: RatingHistory, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
    """Fit biases and factors to the newest ratings by alternating least squares, and predict."""
    newest = slice(-MAX_RATINGS, None)
    # Only the users who have a rating or need a prediction get a row.
    _, user = np.unique(np.append(ratings.user[newest], users), return_inverse=True)
    business, stars = ratings.business[newest], ratings.stars[newest].astype(np.float64)
    user, query_users = np.split(user, [len(stars)])
    mean, user_count = stars.mean(), max(user.max(), query_users.max(initial=0)) + 1

    item_factors = np.random.default_rng(0).normal(0, 0.1, (ratings.business_count, 1 + RANK))
    item_factors[:, 0] = 0
    for _ in range(EPOCHS):
        user_factors = _solve(user, business, stars - mean, item_factors, user_count)
        item_factors = _solve(business, user, stars - mean, user_factors, ratings.business_count)
    left, right = user_factors[query_users], item_factors[businesses]
    return (mean + left[:, 0] + right[:, 0] + (left[:, 1:] * right[:, 1:]).sum(axis=1)).clip(1, 5)


def _solve(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, fixed: np.ndarray, count: int
) -> np.ndarray:
    """One half of an ALS step: solve for each row's bias and factors, with the columns' fixed."""
    design = np.column_stack([np.ones(len(fixed)), fixed[:, 1:]])
    rated = sparse.coo_array((np.ones(len(rows)), (rows, columns)), (count, len(fixed)))
    targets = sparse.coo_array((values - fixed[columns, 0], (rows, columns)), rated.shape)
    grams = rated @ (design[:, :, None] * design[:, None]).reshape(len(fixed), -1)
    grams = grams.reshape(count, 1 + RANK, -1) + np.diag([BIAS_PENALTY, *[FACTOR_PENALTY] * RANK])
    return np.linalg.solve(grams, (targets @ design).reshape(count, -1, 1))[:, :, 0]
