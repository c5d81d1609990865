"""Candidate pools: what retrieval scores for a user, at a cost that does not grow with the metro.

A small metro is one pool. A large one has a pool for each area, with the metro's most popular
restaurants and the others that are nearest to the area. Every restaurant is in its own area's pool.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yelp_pipeline.recommend.recommenders.ranker.arrays import hyperbolic_decay
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

POOL_SIZE = 4_000
POPULAR_SHARE = 0.6
# An area's pool reaches this many times as many restaurants as it has, for users near its edge.
OVERLAP = 2
LOCATING_VISITS, LOCATING_DECAY_DAYS = 16, 300


@dataclass(frozen=True)
class MetroPools:
    centres: np.ndarray
    pools: list[np.ndarray]
    """The most popular come first, so that the top-k heap soon has little left to replace."""

    @classmethod
    def of(cls, by_popularity: np.ndarray, positions: np.ndarray) -> Self:
        """`positions` has a row for every restaurant of any metro."""
        if len(by_popularity) <= POOL_SIZE:
            return cls(np.zeros((1, 3)), [by_popularity])
        popular, others = np.split(by_popularity, [int(POPULAR_SHARE * POOL_SIZE)])
        reach = POOL_SIZE - len(popular)
        centres = np.array(_centres(positions[others].astype(np.float64), reach // OVERLAP))
        distances = _distances(positions[others], centres)
        is_member = distances.argmin(axis=1)[:, None] == np.arange(len(centres))
        np.put_along_axis(is_member, distances.argsort(axis=0, kind="stable")[:reach], True, 0)
        return cls(centres, [np.append(popular, others[column]) for column in is_member.T])

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        """The area of each position. One that is unknown gets the first."""
        return np.nan_to_num(_distances(positions, self.centres)).argmin(axis=1)


def usual_positions(visits: UserVisits, positions: np.ndarray) -> np.ndarray:
    """The recency-weighted mean of where each user's visits were, or NaN without any."""
    weights = hyperbolic_decay(visits.age, LOCATING_DECAY_DAYS).astype(np.float64)
    sums = [np.bincount(visits.row, weights * axis, len(visits)) for axis in positions.T]
    with np.errstate(invalid="ignore"):
        return np.column_stack(sums) / np.bincount(visits.row, weights, len(visits))[:, None]


def _centres(points: np.ndarray, size: int) -> list[np.ndarray]:
    """The means of the leaves of a k-d tree, each of which has at most `size` points."""
    if len(points) <= size:
        return [points.mean(axis=0)]
    ordered = points[np.argsort(points[:, points.std(axis=0).argmax()], kind="stable")]
    leaves = -(-len(points) // size)
    halves = np.split(ordered, [leaves // 2 * len(points) // leaves])
    return [centre for half in halves for centre in _centres(half, size)]


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] - centres, axis=2)
