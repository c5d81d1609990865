"""Each restaurant's most similar restaurants."""

from collections.abc import Callable

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.learning.top_k import ItemNeighbours, top_k_columns

BLOCK = 256


def nearest_in_metro(
    similarity: Callable[[np.ndarray, np.ndarray], np.ndarray],
    metros: np.ndarray,
    eligible: np.ndarray,
    k: int,
) -> ItemNeighbours:
    """For every restaurant, the `k` most similar eligible others in its metro, best first.

    `similarity(restaurants, candidates)` gives a matrix with a row for each restaurant.
    """
    found = ItemNeighbours.empty(len(metros), k)

    def fill(block: np.ndarray) -> None:
        candidates = np.flatnonzero(eligible & (metros == metros[block[0]]))
        scores = np.ascontiguousarray(similarity(block, candidates), np.float32)
        own = eligible[block]
        scores[own, np.searchsorted(candidates, block[own])] = -np.inf
        best = top_k_columns(scores, k)
        found.businesses[block] = np.where(best < 0, -1, candidates[best])
        found.similarity[block] = np.where(best < 0, 0, np.take_along_axis(scores, best, 1))

    by_metro = (np.flatnonzero(metros == metro) for metro in np.unique(metros[eligible]))
    list(parallel_map(fill, (block for rows in by_metro for block in chunked(rows, BLOCK))))
    return found
