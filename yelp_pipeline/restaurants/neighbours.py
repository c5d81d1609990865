"""Each restaurant's most similar restaurants."""

from collections.abc import Callable

import numpy as np
from numba import njit

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.top_k import ItemNeighbours, top_k_columns

BLOCK = 256


@njit(cache=True, nogil=True)
def offer(businesses: np.ndarray, similarity: np.ndarray, business: int, score: np.float32) -> None:
    """Put a neighbour in its place in one row, if it is among the best."""
    place = len(businesses)
    while place and (
        businesses[place - 1] < 0
        or score > similarity[place - 1]
        or (score == similarity[place - 1] and business < businesses[place - 1])
    ):
        place -= 1
        if place + 1 < len(businesses):
            businesses[place + 1], similarity[place + 1] = businesses[place], similarity[place]
    if place < len(businesses):
        businesses[place], similarity[place] = business, score


def nearest_in_metro(
    compare: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]],
    metros: np.ndarray,
    eligible: np.ndarray,
    k: int,
) -> ItemNeighbours:
    """For every restaurant, the `k` most similar eligible others in its metro, best first.

    `compare(candidates)(restaurants)` gives the matrix of similarities, a row for each restaurant.
    """
    found = ItemNeighbours.empty(len(metros), k)

    def search(members: np.ndarray) -> None:
        candidates = members[eligible[members]]
        similarities = compare(candidates)

        def fill(start: int) -> None:
            block = members[start : start + BLOCK]
            scores = np.ascontiguousarray(similarities(block), np.float32)
            own = eligible[block]
            scores[own, np.searchsorted(candidates, block[own])] = -np.inf
            best = top_k_columns(scores, k)
            found.businesses[block] = np.where(best < 0, -1, candidates[best])
            found.similarity[block] = np.where(best < 0, 0, np.take_along_axis(scores, best, 1))

        list(parallel_map(fill, range(0, len(members), BLOCK)))

    for metro in np.unique(metros[eligible]):
        search(np.flatnonzero(metros == metro))
    return found
