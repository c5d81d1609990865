"""How far each user and each business lies from the average review."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from yelp_pipeline.rating.ratings import Ratings

USER_SHRINKAGE, BUSINESS_SHRINKAGE, TRAIT_SHRINKAGE = 7, 11, 25
HALF_LIFE_DAYS = 730
OUT_OF_SCOPE_WEIGHT = 0.6
SWEEPS, TRAIT_ITERATIONS = 3, 15


class Biases(NamedTuple):
    mean: float
    user: np.ndarray
    business: np.ndarray
    expected: np.ndarray
    """The bias that a business's traits suggest, towards which its own is shrunk."""

    def of(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        return self.mean + self.user[users] + self.business[businesses]


def fit_biases(ratings: Ratings, values: np.ndarray, traits: sparse.csr_array) -> Biases:
    """Alternating ridge regressions. A business changes, so its recent reviews count for more."""
    as_user = np.where(ratings.in_scope, 1, OUT_OF_SCOPE_WEIGHT)
    as_business = ratings.recency(HALF_LIFE_DAYS)
    mean = float(np.average(values, weights=as_user))
    user_weight, business_weight = ratings.by_user(as_user), ratings.by_business(as_business)
    trust = business_weight / (business_weight + BUSINESS_SHRINKAGE)
    regression = TraitRegression(traits, trust * BUSINESS_SHRINKAGE)

    centred, user = values - mean, np.zeros(len(user_weight))
    for _ in range(SWEEPS):
        sums = ratings.by_business(as_business * (centred - user[ratings.user]))
        own = np.divide(sums, business_weight, np.zeros(len(sums)), where=business_weight > 0)
        expected = regression.refit(own)
        business = trust * own + (1 - trust) * expected
        sums = ratings.by_user(as_user * (centred - business[ratings.business]))
        user = sums / (user_weight + USER_SHRINKAGE)
    return Biases(mean, user, business, expected)


class TraitRegression:
    """A weighted ridge regression on the traits, each fit of which starts from the last."""

    def __init__(self, traits: sparse.csr_array, weights: np.ndarray) -> None:
        self.traits, self.weights = traits, weights
        self.effects = np.zeros(traits.shape[1])

    def refit(self, targets: np.ndarray) -> np.ndarray:
        from scipy.sparse.linalg import LinearOperator, cg

        def normal(effects: np.ndarray) -> np.ndarray:
            fitted = self.traits @ effects
            return (self.weights * fitted) @ self.traits + TRAIT_SHRINKAGE * effects

        operator = LinearOperator((len(self.effects),) * 2, normal, dtype=np.float64)
        wanted = (self.weights * targets) @ self.traits
        self.effects = cg(operator, wanted, self.effects, maxiter=TRAIT_ITERATIONS)[0]
        return self.traits @ self.effects
