"""The facts that a reason may cite."""

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.recommend.recommenders.ranker import kernels
from yelp_pipeline.recommend.recommenders.ranker.features import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

# The least cosine of text and categories at which two restaurants are called similar.
SIMILAR = 0.6


def distances(batch: UserBatch, candidates: np.ndarray) -> np.ndarray:
    """Km to the nearest place that the user has visited, or NaN."""
    squares, closest = _closest(batch.history, batch.state.places.position, candidates, np.inf)
    return np.where(closest < 0, np.nan, np.sqrt(squares))


def similar_likes(batch: UserBatch, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most similar restaurant whose latest review by the user is a like, and its stars."""
    reviewed, content = batch.reviewed, batch.state.places.content
    is_latest = np.zeros(len(reviewed.business), bool)
    is_latest[np.unique(reviewed.row << 32 | reviewed.business, return_index=True)[1]] = True
    likes = reviewed.where(is_latest & (reviewed.stars >= LIKED))
    likes = likes.where(content[likes.business].any(axis=1)).of(np.arange(len(likes)))
    _, closest = _closest(likes, content, candidates, 2 - 2 * SIMILAR)
    return np.append(likes.business, -1)[closest], np.append(likes.stars, 0)[closest]


def _closest(
    visits: UserVisits, points: np.ndarray, candidates: np.ndarray, most: float
) -> tuple[np.ndarray, np.ndarray]:
    """The least squared distance to a visit if it is under `most`, and that visit or else -1."""
    squares, closest = np.full(candidates.shape, most, np.float32), np.full(candidates.shape, -1)
    given = frozen(visits.starts, np.int64), frozen(visits.business, np.int32)
    wanted = frozen(points, np.float32), frozen(candidates, np.int32)
    kernels.find_closest(*given, *wanted, squares, closest)
    return squares, closest
