"""The rating model's features of each user and business, from the reviews before a day."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from yelp_pipeline.core import sql
from yelp_pipeline.core.arrays import pair_keys
from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.learning.arrays import StoredAs, chunked
from yelp_pipeline.learning.weighting import damped_mean, exponential_decay
from yelp_pipeline.rating.biases import RatingBiases, fit_biases
from yelp_pipeline.rating.history import RatingHistory
from yelp_pipeline.snapshot.tables import Snapshot

USER_FEATURES = ("one", "bias", "new", "activity", "text_gap", "one_star", "bias_cov", "size_cov")
BUSINESS_FEATURES = ("one", "bias", "new", "prior", "trend", "traffic", "size")
# Each term is a user feature times a business feature. The value is the prior of its weight.
TERMS = {
    ("one", "one"): 0,
    ("bias", "one"): 1,
    ("new", "one"): 0,
    ("text_gap", "one"): 0,
    ("one", "bias"): 1,
    ("one", "new"): 0,
    ("one", "prior"): 0,
    ("one", "trend"): 0,
    ("one", "traffic"): 0,
    ("bias", "bias"): 0,
    ("activity", "bias"): 0,
    ("one_star", "bias"): 0,
    ("bias_cov", "bias"): 0,
    ("size_cov", "size"): 0,
}
USER_COLUMNS = [USER_FEATURES.index(user) for user, _ in TERMS]
BUSINESS_COLUMNS = [BUSINESS_FEATURES.index(business) for _, business in TERMS]

TEXT_WEIGHT = 0.5
PAIRS_PER_CHUNK = 50_000
TREND_DAYS, TRAFFIC_DAYS = 120, 90
CHAIN_DAMPING, TREND_DAMPING = 2, 6
# The scale of each kind of metadata column. A larger scale means a weaker ridge penalty.
METADATA_SCALES = {"category": 1.0, "chain": 2.3, "name word": 0.7}

Predictor = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Gives the stars of users with businesses, whose arrays may broadcast."""


@dataclass
class BusinessMetadata:
    """What is known of a business before anyone rates it."""

    matrix: sparse.csr_array
    """A row for each business, and a column for each category, chain and word of a name."""
    chain: np.ndarray
    """A number that the branches of one chain share."""

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        rows = snapshot.connect().sql(sql.script(__file__, "metadata")).df()
        scales = rows["kind"].map(METADATA_SCALES).to_numpy(np.float64)
        matrix = sparse.csr_array((scales, (rows["business"], rows["feature"])))
        return cls(matrix, rows.loc[rows["kind"] == "chain", "feature"].to_numpy(np.int32))


@dataclass
class RatingFeatures:
    """A row for each user or business by number. The last row, -1, is for an unknown one."""

    mean: np.ndarray
    users: np.ndarray
    businesses: np.ndarray
    chain: np.ndarray
    rated_chains: Annotated[np.ndarray, StoredAs("visits")]
    """A sorted key for each user and chain that they rated, followed by a larger sentinel."""
    chain_bias: Annotated[np.ndarray, StoredAs("fondness")]
    """For each key, the damped mean of the user's residuals at that chain."""

    @classmethod
    def compute(cls, ratings: RatingHistory, metadata: BusinessMetadata) -> Self:
        # Stars are coarse and people use them differently, so average in the text's estimate.
        values = ratings.stars + TEXT_WEIGHT * (ratings.opinion - ratings.stars)
        reviews, chain = ratings.by_business(), np.append(metadata.chain, metadata.chain.max() + 1)
        keys = pair_keys(ratings.user, chain[ratings.business])
        biases, distinct = both(
            lambda: fit_biases(ratings, values, _metadata_matrix(metadata, chain, reviews)),
            lambda: np.unique(keys, return_inverse=True, return_counts=True),
        )
        residuals = values - biases.predict(ratings.user, ratings.business)

        businesses = _business_features(ratings, biases, residuals, reviews)
        users = _user_features(ratings, biases, residuals, businesses["size"])
        rated_chains, pair_index, pair_counts = distinct
        chain_bias = damped_mean(np.bincount(pair_index, residuals), pair_counts, CHAIN_DAMPING)
        return cls(
            np.array([biases.global_bias]),
            np.stack([users[name] for name in USER_FEATURES], axis=1, dtype=np.float32),
            np.stack([businesses[name] for name in BUSINESS_FEATURES], axis=1, dtype=np.float32),
            np.where(reviews > 0, chain, chain[-1]),
            np.append(rated_chains, np.iinfo(np.int64).max),
            np.append(chain_bias, 0).astype(np.float32),
        )

    def design_matrix(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """A row for each user and business: the `TERMS`, and then the user's bias for the chain."""
        terms = self.users[users][:, USER_COLUMNS] * self.businesses[items][:, BUSINESS_COLUMNS]
        return np.column_stack([terms, self._chain_bias(users, items)]).astype(np.float64)

    def predictor(self, weights: np.ndarray) -> Predictor:
        """It gives the mean plus `design_matrix @ weights`, without building that matrix."""
        matrix = np.zeros((len(BUSINESS_FEATURES), len(USER_FEATURES)), np.float32)
        matrix[BUSINESS_COLUMNS, USER_COLUMNS] = weights[:-1]
        weighted = self.businesses @ matrix

        def predict(users: np.ndarray, items: np.ndarray) -> np.ndarray:
            stars = np.einsum("...j,...j->...", self.users.take(users, 0), weighted.take(items, 0))
            stars += self.mean + weights[-1] * self._chain_bias(users, items)
            return stars.clip(1, 5)

        return predict

    def predict(self, weights: np.ndarray, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The stars of any number of pairs, computed in parallel."""
        predict = self.predictor(weights)
        chunks = zip(chunked(users, PAIRS_PER_CHUNK), chunked(items, PAIRS_PER_CHUNK), strict=True)
        return np.concatenate(list(parallel_map(lambda chunk: predict(*chunk), chunks)))

    def _chain_bias(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        keys = pair_keys(users, self.chain[businesses])
        rows = np.searchsorted(self.rated_chains, keys)
        return np.where(self.rated_chains[rows] == keys, self.chain_bias[rows], 0)


def _metadata_matrix(
    metadata: BusinessMetadata, chain: np.ndarray, reviews: np.ndarray
) -> sparse.csr_array:
    """The metadata, review count and branch count of each business. Zero if it has no review."""
    branches = np.bincount(chain, reviews > 0)[chain]
    sizes = 3 * np.log(np.column_stack([reviews, branches]).clip(1))
    padded = sparse.vstack([metadata.matrix, sparse.csr_array((1, metadata.matrix.shape[1]))])
    return sparse.diags_array(reviews > 0, dtype=float) @ sparse.hstack([padded, sizes], "csr")


def _business_features(
    ratings: RatingHistory, biases: RatingBiases, residuals: np.ndarray, reviews: np.ndarray
) -> dict[str, np.ndarray]:
    def centred_log(counts: np.ndarray) -> np.ndarray:
        """Centred, so that its scale holds as the data grows. A new business gets 0."""
        logs = np.log1p(counts)
        return np.where(reviews > 0, logs - np.average(logs, weights=reviews), 0)

    recent = exponential_decay(ratings.age, TREND_DAYS)
    recent_residuals = ratings.by_business(recent * residuals)
    return {
        "one": np.ones(len(reviews)),
        "bias": biases.business,
        "new": reviews == 0,
        "prior": biases.business_prior,
        "trend": damped_mean(recent_residuals, ratings.by_business(recent), TREND_DAMPING),
        "traffic": centred_log(ratings.by_business(exponential_decay(ratings.age, TRAFFIC_DAYS))),
        "size": centred_log(reviews),
    }


def _user_features(
    ratings: RatingHistory, biases: RatingBiases, residuals: np.ndarray, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    reviews, one_star = ratings.by_user(), ratings.stars == 1

    def user_mean(values: np.ndarray, damping: float) -> np.ndarray:
        return damped_mean(ratings.by_user(values), reviews, damping)

    return {
        "one": np.ones(len(reviews)),
        "bias": biases.user,
        "new": reviews == 0,
        "activity": np.log1p(reviews),
        "text_gap": user_mean(ratings.stars - ratings.opinion, 7),
        "one_star": user_mean(one_star - one_star.mean(), 5),
        # The covariance of the user's residuals with a business's bias, and with its size.
        "bias_cov": user_mean(residuals * biases.business[ratings.business], 10),
        "size_cov": user_mean(residuals * sizes[ratings.business], 20),
    }
