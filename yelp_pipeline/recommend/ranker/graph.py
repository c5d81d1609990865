"""Which restaurants share their visitors."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.resources import parallel_map
from yelp_pipeline.recommend.ranker import kernels
from yelp_pipeline.recommend.ranker.vectors import fixed, sums
from yelp_pipeline.recommend.ranker.visits import Visits, fading

NEIGHBOURS = 100
BUSINESSES_AT_ONCE = 2048


@dataclass(frozen=True)
class Links:
    """Each restaurant's strongest neighbours. A row that runs short ends in strengths of 0."""

    neighbours: np.ndarray
    strengths: np.ndarray

    def reach(
        self, starts: np.ndarray, visited: np.ndarray, weights: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """For each user, the weighted strength of the links from their visits to each candidate."""
        out = np.empty((len(starts) - 1, candidates.shape[1]), np.float32)
        kernels.sum_links(
            fixed(starts, np.int64),
            fixed(visited, np.int32),
            fixed(weights, np.float32),
            fixed(self.neighbours, np.int32),
            fixed(self.strengths, np.float32),
            fixed(candidates, np.int32),
            np.zeros(len(self.neighbours), np.float32),
            out,
        )
        return out


def co_visits(visits: Visits, restaurant_count: int, count: int = NEIGHBOURS) -> Links:
    """The graph of shared visitors, in which busy users and busy restaurants count for less."""
    weights = fading(visits.age, 700) / visits.counts[visits.row] ** 0.25
    degrees = sums(visits.business, weights * visits.total(weights)[visits.row], restaurant_count)
    scale = (degrees + np.median(degrees[degrees > 0])) ** -0.5
    by_user = visits.matrix(weights * scale[visits.business], restaurant_count)
    return strongest_links(by_user.T.tocsr(), by_user, count)


def strongest_links(left: csr_array, right: csr_array, count: int) -> Links:
    """The largest entries off the diagonal in each row of `left @ right`, which is never held."""
    heaps = np.zeros((left.shape[0], count), np.int64)
    factors = [
        (fixed(each.indptr, np.int64), fixed(each.indices, np.int32), fixed(each.data, np.float32))
        for each in (left, right)
    ]

    def fill(start: int) -> None:
        block, totals = heaps[start:][:BUSINESSES_AT_ONCE], np.zeros(right.shape[1], np.float32)
        kernels.keep_strongest(start + np.arange(len(block)), *factors, totals, block)

    list(parallel_map(fill, range(0, len(heaps), BUSINESSES_AT_ONCE)))
    neighbours = np.where(heaps, ~heaps, 0).astype(np.int32)
    return Links(neighbours, (heaps >> 32).astype(np.int32).view(np.float32))
