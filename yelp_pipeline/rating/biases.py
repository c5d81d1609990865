"""A bias model with damping and a content-based prior, fitted by alternating least squares.

    rating = global_bias + user_bias + business_bias

A business's bias is damped towards a ridge regression on its metadata, and a user's towards 0.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from yelp_pipeline.learning.weighting import damped_mean, exponential_decay
from yelp_pipeline.rating.history import RatingHistory

USER_DAMPING, BUSINESS_DAMPING, METADATA_PENALTY = 7, 11, 25
HALF_LIFE_DAYS = 730
OUT_OF_SCOPE_WEIGHT = 0.6
EPOCHS, CG_ITERATIONS = 3, 15


class RatingBiases(NamedTuple):
    global_bias: float
    user: np.ndarray
    business: np.ndarray
    business_prior: np.ndarray
    """The bias that each business's metadata predicts."""

    def predict(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        return self.global_bias + self.user[users] + self.business[businesses]


def fit_biases(
    ratings: RatingHistory, values: np.ndarray, metadata: sparse.csr_array
) -> RatingBiases:
    """Businesses change over time, so their recent reviews get more weight."""
    user_weights = np.where(ratings.in_scope, 1, OUT_OF_SCOPE_WEIGHT)
    business_weights = exponential_decay(ratings.age, HALF_LIFE_DAYS)
    mean = float(np.average(values, weights=user_weights))
    user_counts = ratings.by_user(user_weights)
    business_counts = ratings.by_business(business_weights)
    # In the regression, a business counts as up to `BUSINESS_DAMPING` reviews.
    ridge_weights = BUSINESS_DAMPING * business_counts / (business_counts + BUSINESS_DAMPING)
    coefficients = np.zeros(metadata.shape[1])

    centred, user = values - mean, np.zeros(len(user_counts))
    for _ in range(EPOCHS):
        sums = ratings.by_business(business_weights * (centred - user[ratings.user]))
        means = np.divide(sums, business_counts, np.zeros(len(sums)), where=business_counts > 0)
        coefficients = _ridge(metadata, means, ridge_weights, coefficients)
        prior = metadata @ coefficients
        business = damped_mean(sums, business_counts, BUSINESS_DAMPING, prior)
        sums = ratings.by_user(user_weights * (centred - business[ratings.business]))
        user = damped_mean(sums, user_counts, USER_DAMPING)
    return RatingBiases(mean, user, business, prior)


def _ridge(
    features: sparse.csr_array, targets: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Solve a weighted ridge regression by conjugate gradients, warm-started from `start`."""
    from scipy.sparse.linalg import LinearOperator, cg

    def gram_product(vector: np.ndarray) -> np.ndarray:
        return (weights * (features @ vector)) @ features + METADATA_PENALTY * vector

    operator = LinearOperator((len(start),) * 2, gram_product, dtype=np.float64)
    return cg(operator, (weights * targets) @ features, start, maxiter=CG_ITERATIONS)[0]
