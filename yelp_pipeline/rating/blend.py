"""The weights that turn a user's and a business's facts into stars."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.rating.facts import BUSINESS_FACTS, USER_FACTS, Facts

# Each term is a user's fact times a business's, with the weight that it has before any training.
TERMS = {
    ("one", "one"): 0,
    ("bias", "one"): 1,
    ("new", "one"): 0,
    ("above_words", "one"): 0,
    ("one", "bias"): 1,
    ("one", "new"): 0,
    ("one", "expected"): 0,
    ("one", "trend"): 0,
    ("one", "traffic"): 0,
    ("bias", "bias"): 0,
    ("activity", "bias"): 0,
    ("one_stars", "bias"): 0,
    ("discernment", "bias"): 0,
    ("crowds", "size"): 0,
}
OF_USER = [USER_FACTS.index(user) for user, _ in TERMS]
OF_BUSINESS = [BUSINESS_FACTS.index(business) for _, business in TERMS]
CONVINCING_ROWS = 150
PAIRS_AT_ONCE = 50_000


def terms(facts: Facts, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
    """A row for each pair: the `TERMS`, and last the user's fondness for the chain."""
    products = facts.users[users][:, OF_USER] * facts.businesses[businesses][:, OF_BUSINESS]
    return np.column_stack([products, facts.fondness_for(users, businesses)]).astype(np.float64)


@dataclass
class Blend:
    weights: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, above_mean: np.ndarray) -> Self:
        """A ridge regression on rows of terms. With few rows it stays near the sum of biases."""
        start = np.array([*TERMS.values(), 0], np.float64)
        # A term moves half way to its fit once `CONVINCING_ROWS` have it, whatever its scale.
        scales = ((rows**2).sum(axis=0) + 1e-6) / (np.count_nonzero(rows, axis=0) + 1)
        gram = rows.T @ rows + np.diag(CONVINCING_ROWS * scales)
        return cls(start + np.linalg.solve(gram, rows.T @ (above_mean - rows @ start)))

    def stars(self, facts: Facts, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        matrix = np.zeros((len(BUSINESS_FACTS), len(USER_FACTS)), np.float32)
        matrix[OF_BUSINESS, OF_USER] = self.weights[:-1]
        weighted = facts.businesses @ matrix

        def predict(start: int) -> np.ndarray:
            piece = slice(start, start + PAIRS_AT_ONCE)
            who, where = users[piece], businesses[piece]
            stars = np.einsum("ij,ij->i", facts.users.take(who, 0), weighted.take(where, 0))
            stars += facts.mean + self.weights[-1] * facts.fondness_for(who, where)
            return stars.clip(1, 5)

        return np.concatenate(list(parallel_map(predict, range(0, len(users) + 1, PAIRS_AT_ONCE))))
