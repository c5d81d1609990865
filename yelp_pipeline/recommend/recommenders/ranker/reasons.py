"""What a reason may cite: the most similar restaurant that the user liked."""

import numpy as np

from yelp_pipeline.core.arrays import frozen, pair_keys
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.snapshot.tables import LIKED_STARS

# Two restaurants are called similar above this cosine of their texts and categories.
MIN_COSINE = 0.6


def similar_likes(batch: UserBatch, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The most similar restaurant whose latest review by the user is a like, and its stars."""
    reviewed, content = batch.reviewed, batch.restaurants.content
    is_latest = np.zeros(len(reviewed.business), bool)
    is_latest[np.unique(pair_keys(reviewed.row, reviewed.business), return_index=True)[1]] = True
    likes = reviewed.where(is_latest & (reviewed.stars >= LIKED_STARS))
    likes = likes.where(content[likes.business].any(axis=1)).of(np.arange(len(likes)))
    # Between unit vectors, the squared distance is 2 - 2 * cosine.
    squares = np.full(candidates.shape, 2 - 2 * MIN_COSINE, np.float32)
    closest = np.full(candidates.shape, -1)
    visits = frozen(likes.indptr, np.int64), frozen(likes.business, np.int32)
    _find_closest(
        *visits, frozen(content, np.float32), frozen(candidates, np.int32), squares, closest
    )
    return np.append(likes.business, -1)[closest], np.append(likes.stars, 0)[closest]


@kernel(nogil=True, fastmath={"reassoc"})
def _find_closest(
    indptr: np.ndarray,
    visited: np.ndarray,
    points: np.ndarray,
    candidates: np.ndarray,
    squares: np.ndarray,
    closest: np.ndarray,
) -> None:
    """For each candidate, record the closest visit and its squared distance, if that is lower."""
    for user in range(len(indptr) - 1):
        for j in range(candidates.shape[1]):
            target = points[candidates[user, j]]
            for visit in range(indptr[user], indptr[user + 1]):
                here, square = points[visited[visit]], np.float32(0)
                for axis in range(len(here)):
                    square += (here[axis] - target[axis]) * (here[axis] - target[axis])
                if square < squares[user, j]:
                    squares[user, j], closest[user, j] = square, visit
