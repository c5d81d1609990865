"""The paper's rating prediction (section 5.2): user-based kNN on completed preference matrices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.weighting import group_means
from yelp_pipeline.recommend.recommenders.quality_hybrid.autoencoder import Autoencoder
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import HybridOptions, ReviewSignals
from yelp_pipeline.recommend.recommenders.ratings import UserRatings

OFFSET_DAMPING = 5
BLOCK_USERS = 128
# Vectors are rounded to integers, with at most this norm, so that their float32 products are exact
# and a user's neighbours do not depend on the rest of the block.
GRID = 2000
# Every user is compared with every other, over dense matrices.
MAX_USERS = 150_000
MAX_CELLS = 150_000_000


@dataclass(frozen=True)
class ObservedCells:
    """The known part of a preference matrix, with a row for each user who has a known cell."""

    users: np.ndarray
    mean: float
    centred: csr_array
    """The user's mean over a cluster's restaurants, less the overall mean."""
    weights: csr_array
    """The mean weight of those reviews, with 1 for the average."""
    offsets: np.ndarray
    """For each restaurant, the damped mean of its reviews, less its cluster's mean."""

    @classmethod
    def gather(
        cls,
        ratings: UserRatings,
        values: np.ndarray,
        weights: np.ndarray,
        clusters: np.ndarray,
        count: int,
    ) -> Self:
        """`values` and `weights` are per rating, and `clusters` per restaurant."""
        kept = weights > 0
        users, rows = np.unique(ratings.users[kept], return_inverse=True)
        businesses, values = ratings.businesses[kept], values[kept]
        weights = weights[kept] / weights[kept].mean()
        mean, columns = float(np.average(values, weights=weights)), clusters[businesses]
        keys, cell = np.unique(rows * count + columns, return_inverse=True)

        def matrix(data: np.ndarray) -> csr_array:
            return csr_array((data, np.divmod(keys, count)), (len(users), count))

        of_cluster = group_means(columns, values, count, 0, weights)[columns]
        return cls(
            users,
            mean,
            matrix(group_means(cell, values - mean, len(keys), 0, weights)),
            matrix(group_means(cell, weights, len(keys), 0, None)),
            group_means(businesses, values - of_cluster, len(clusters), OFFSET_DAMPING, weights),
        )


@dataclass(frozen=True)
class PreferenceMatrix:
    users: np.ndarray
    filled: np.ndarray
    weights: np.ndarray
    """A cell that the autoencoder inferred has the weight of the average review."""
    clusters: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fill(cls, cells: ObservedCells, autoencoder: Autoencoder, clusters: np.ndarray) -> Self:
        weights = cells.weights.astype(np.float32).toarray()
        weights[weights == 0] = 1
        filled = np.clip(autoencoder.fill(cells.centred) + np.float32(cells.mean), 1, 5)
        return cls(cells.users, filled, weights, clusters, cells.offsets)

    def estimate(
        self, users: np.ndarray, businesses: np.ndarray, options: HybridOptions
    ) -> np.ndarray:
        """Equation 4: the neighbours' mean preference, weighted by their similarity to the user.

        A user without a row gets everyone's mean.
        """
        columns = self.clusters[businesses]
        rows = np.minimum(np.searchsorted(self.users, users), len(self.users) - 1)
        estimates = self.filled.mean(axis=0, dtype=float)[columns]
        if k := min(options.neighbours, len(self.users) - 1):
            pairs = np.flatnonzero(self.users[rows] == users)
            asked, of_pair = np.unique(rows[pairs], return_inverse=True)
            estimates[pairs] = self._neighbours_means(asked, k)[of_pair, columns[pairs]]
        return estimates + options.restaurant_offsets * self.offsets[businesses]

    def _neighbours_means(self, rows: np.ndarray, k: int) -> np.ndarray:
        def of_block(block: np.ndarray) -> np.ndarray:
            nearest, similarity = self.nearest(block, k)
            weights = similarity[:, :, None] * self.weights[nearest]
            return (weights * self.filled[nearest]).sum(axis=1) / weights.sum(axis=1)

        blocks = np.split(rows, range(BLOCK_USERS, len(rows), BLOCK_USERS))
        return np.vstack(list(parallel_map(of_block, blocks)))

    def nearest(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the `k` others with the highest cosine (equation 3), and the cosines."""
        points, half_squares, scale = self._grid
        gaps = points[rows] @ points.T
        np.subtract(half_squares, gaps, out=gaps)
        gaps[np.arange(len(rows)), rows] = np.inf
        nearest = np.sort(np.argpartition(gaps, k - 1, axis=1)[:, :k], axis=1)
        half_distances = np.take_along_axis(gaps, nearest, axis=1) + half_squares[rows, None]
        return nearest, 1 - half_distances / scale**2

    @cached_property
    def _grid(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The rows as centred and rounded unit vectors, half their squared norms, and the scale.

        Between unit vectors, 1 - cosine is half the squared distance, which centring preserves.
        Rows of 1 to 5 stars all point nearly the same way, so centring gains much precision.
        """
        points = self.filled / np.linalg.norm(self.filled, axis=1, keepdims=True)
        points -= points.mean(axis=0)
        scale = GRID / max(float(np.linalg.norm(points, axis=1).max()), 1e-6)
        points = np.rint(points * scale)
        return points, (points**2).sum(axis=1) / 2, scale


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
