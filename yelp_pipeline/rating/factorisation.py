"""A matrix factorisation of the stars alone, which the hybrid is measured beside."""

import numpy as np
from scipy import sparse

from yelp_pipeline.rating.ratings import Ratings

RANK = 4
SWEEPS = 3
BIAS_PENALTY, FACTOR_PENALTY = 8, 25
MOST_RATINGS = 1_000_000


def factorised_stars(ratings: Ratings, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
    """Fit biases and factors to the newest ratings by alternating least squares, and predict."""
    newest = slice(-MOST_RATINGS, None)
    # Only those who rated or are asked about get a row.
    _, user = np.unique(np.append(ratings.user[newest], users), return_inverse=True)
    business, stars = ratings.business[newest], ratings.stars[newest].astype(np.float64)
    user, asked = np.split(user, [len(stars)])
    mean, user_count = stars.mean(), max(user.max(), asked.max(initial=0)) + 1

    of_business = np.random.default_rng(0).normal(0, 0.1, (ratings.business_count, 1 + RANK))
    of_business[:, 0] = 0
    for _ in range(SWEEPS):
        of_user = _solve(user, business, stars - mean, of_business, user_count)
        of_business = _solve(business, user, stars - mean, of_user, ratings.business_count)
    left, right = of_user[asked], of_business[businesses]
    return (mean + left[:, 0] + right[:, 0] + (left[:, 1:] * right[:, 1:]).sum(axis=1)).clip(1, 5)


def _solve(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray, fixed: np.ndarray, count: int
) -> np.ndarray:
    """Each row's bias and factors, given those of the columns."""
    inputs = np.column_stack([np.ones(len(fixed)), fixed[:, 1:]])
    rated = sparse.coo_array((np.ones(len(rows)), (rows, columns)), (count, len(fixed)))
    wanted = sparse.coo_array((values - fixed[columns, 0], (rows, columns)), rated.shape)
    grams = rated @ (inputs[:, :, None] * inputs[:, None]).reshape(len(fixed), -1)
    grams = grams.reshape(count, 1 + RANK, -1) + np.diag([BIAS_PENALTY, *[FACTOR_PENALTY] * RANK])
    return np.linalg.solve(grams, (wanted @ inputs).reshape(count, -1, 1))[:, :, 0]
