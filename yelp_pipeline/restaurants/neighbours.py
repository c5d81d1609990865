"""Each restaurant's most similar restaurants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit

from yelp_pipeline.core.parallel import parallel_map

BLOCK = 256


@dataclass
class Neighbours:
    """A row for each restaurant, most similar first, with ties going to the lower number."""

    businesses: np.ndarray
    """-1 where a restaurant has no more neighbours."""
    similarity: np.ndarray
    """0 where a restaurant has no more neighbours."""

    @classmethod
    def empty(cls, restaurant_count: int, k: int) -> Self:
        shape = restaurant_count, k
        return cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))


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
) -> Neighbours:
    """For every restaurant, the `k` most similar eligible others in its metro.

    `compare(candidates)(restaurants)` gives the matrix of similarities, a row for each restaurant.
    """
    found = Neighbours.empty(len(metros), k)

    def search(members: np.ndarray) -> None:
        candidates = members[eligible[members]]
        similarities = compare(candidates)

        def fill(start: int) -> None:
            block = members[start : start + BLOCK]
            scores = np.ascontiguousarray(similarities(block), np.float32)
            _keep_best(scores, block, candidates, found.businesses, found.similarity)

        list(parallel_map(fill, range(0, len(members), BLOCK)))

    for metro in np.unique(metros):
        search(np.flatnonzero(metros == metro))
    return found


@njit(cache=True, nogil=True)
def _keep_best(
    scores: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    businesses: np.ndarray,
    similarity: np.ndarray,
) -> None:
    for i, row in enumerate(rows):
        floor = -np.inf
        for j in range(len(columns)):
            if scores[i, j] > floor and columns[j] != row:
                offer(businesses[row], similarity[row], columns[j], scores[i, j])
                if businesses[row, -1] >= 0:
                    floor = similarity[row, -1]
