"""The paper's rating prediction (section 5.2): the mean of a rating and an opinion estimate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.recommenders.quality_hybrid.autoencoder import Autoencoder
from yelp_pipeline.recommend.recommenders.quality_hybrid.matrix import (
    ObservedCells,
    PreferenceMatrix,
)
from yelp_pipeline.recommend.recommenders.quality_hybrid.options import HybridOptions
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import ReviewSignals
from yelp_pipeline.recommend.recommenders.ratings import UserRatings

# Every user is compared with every other, over dense matrices.
MAX_USERS = 150_000
MAX_CELLS = 150_000_000


@dataclass(frozen=True)
class RatingEstimator:
    options: HybridOptions
    autoencoders: dict[str, Autoencoder]
    matrices: dict[str, PreferenceMatrix]

    @classmethod
    def fit(
        cls,
        ratings: UserRatings,
        signals: ReviewSignals,
        clusters: np.ndarray,
        count: int,
        options: HybridOptions,
        autoencoders: dict[str, Autoencoder] | None = None,
    ) -> Self:
        """Fill a matrix for each signal, training its autoencoder unless `autoencoders` are given.

        `clusters` labels each restaurant from 0 to `count` - 1. For no clusters, give each its own.
        """
        check_size(ratings, count)
        if not signals.weights.any():
            fix = 'Ingest more reviews, or set lists.quality_use to "none".'
            raise PipelineError("quality_hybrid has no review to learn from.", fix)
        known = {
            name: ObservedCells.gather(ratings, values, signals.weights, clusters, count)
            for name, values in signals.values.items()
        }
        autoencoders = autoencoders or {
            name: Autoencoder.train(cells.centred, options.epochs) for name, cells in known.items()
        }
        matrices = {
            name: PreferenceMatrix.fill(known[name], autoencoder, clusters)
            for name, autoencoder in autoencoders.items()
        }
        return cls(options, autoencoders, matrices)

    def estimates(self, users: np.ndarray, businesses: np.ndarray) -> dict[str, np.ndarray]:
        return {
            name: matrix.estimate(users, businesses, self.options)
            for name, matrix in self.matrices.items()
        }

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """The predicted stars for each pair. They are not clipped."""
        return np.mean(list(self.estimates(users, businesses).values()), axis=0)


def check_size(ratings: UserRatings, cluster_count: int) -> None:
    users = np.count_nonzero(np.diff(ratings.indptr))
    if users > MAX_USERS or users * cluster_count > MAX_CELLS:
        raise PipelineError(
            f"quality_hybrid serves up to {MAX_USERS:,} reviewers and {MAX_CELLS:,} cells. "
            f"This scope has {users:,} reviewers by {cluster_count:,} clusters.",
            "Narrow the scope with scope.states or scope.min_user_reviews, or use the ranker.",
        )
