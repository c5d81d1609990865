"""Which restaurants share their visitors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.vectors import main_axes
from yelp_pipeline.recommend.recommenders.ranker import kernels
from yelp_pipeline.recommend.recommenders.ranker.arrays import group_sums
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits, hyperbolic_decay

NEIGHBOURS = 300
BUSINESSES_AT_ONCE = 256


class Columns:
    """Some restaurants as the columns of a matrix, and a spare last column for all the others."""

    def __init__(self, businesses: np.ndarray, restaurant_count: int) -> None:
        self.businesses = np.append(businesses, -1)
        self.places = np.full(restaurant_count, len(businesses), np.int32)
        self.places[businesses] = np.arange(len(businesses))


@dataclass(frozen=True)
class Links:
    """Each restaurant's strongest neighbours. A row that runs short ends in strengths of 0."""

    neighbours: np.ndarray
    strengths: np.ndarray

    def reach(
        self,
        starts: np.ndarray,
        visited: np.ndarray,
        weights: np.ndarray,
        candidates: Columns,
        floor: float,
    ) -> np.ndarray:
        """Users by candidates: `floor` plus the weighted strength of the links from each visit."""
        out = np.full((len(starts) - 1, len(candidates.businesses)), floor, np.float32)
        kernels.add_links(
            frozen(starts, np.int64),
            frozen(visited, np.int32),
            frozen(weights, np.float32),
            frozen(self.neighbours, np.int32),
            frozen(self.strengths, np.float32),
            frozen(candidates.places, np.int32),
            out,
        )
        return out


def shared_visitors(
    restaurant_visits: UserVisits, restaurant_count: int, count: int = NEIGHBOURS
) -> Links:
    """Links by the visitors in common. Busy users and busy restaurants count for less."""
    weights = (
        hyperbolic_decay(restaurant_visits.age, 700)
        / restaurant_visits.counts[restaurant_visits.row] ** 0.25
    )
    degrees = group_sums(
        restaurant_visits.business,
        weights * restaurant_visits.total(weights)[restaurant_visits.row],
        restaurant_count,
    )
    typical = degrees.sum() / max(np.count_nonzero(degrees), 1)
    scale = (degrees[restaurant_visits.business] + typical / 8) ** -0.5
    by_user = restaurant_visits.matrix(weights * scale, restaurant_count)
    return strongest_links(by_user.T.tocsr(), by_user, count)


def smooth_axes(restaurant_visits: UserVisits, metro: np.ndarray, rank: int) -> np.ndarray:
    """Each restaurant on the smoothest axes of its metro's graph of visits: a low-pass filter.

    `restaurant_visits` has a run for each user in each metro, in order of metro.
    """
    weights = hyperbolic_decay(restaurant_visits.age, 700)
    degrees = group_sums(restaurant_visits.business, weights, len(metro))
    weights /= np.sqrt(
        (restaurant_visits.total(weights)[restaurant_visits.row] + 3)
        * (degrees[restaurant_visits.business] + 3)
    )
    graph, axes = (
        restaurant_visits.matrix(weights, len(metro)),
        np.zeros((len(metro), rank), np.float32),
    )
    metros, firsts = np.unique(
        metro[restaurant_visits.business[restaurant_visits.starts[:-1]]], return_index=True
    )

    def fill(each: tuple[int, tuple[int, int]]) -> None:
        number, (first, last) = each
        restaurants = np.flatnonzero((metro == number) & (degrees > 0))
        axes[restaurants] = main_axes(graph[first:last][:, restaurants], rank)

    list(parallel_map(fill, zip(metros, pairwise([*firsts, len(restaurant_visits)]), strict=True)))
    return axes


def strongest_links(left: csr_array, right: csr_array, count: int) -> Links:
    """The largest entries off the diagonal in each row of `left @ right`, which is never held."""
    shape = left.shape[0], count
    links = Links(np.empty(shape, np.int32), np.empty(shape, np.float32))
    first, second = [
        (
            frozen(each.indptr, np.int64),
            frozen(each.indices, np.int32),
            frozen(each.data, np.float32),
        )
        for each in (left, right)
    ]

    def fill(start: int) -> None:
        rows = np.arange(start, min(start + BUSINESSES_AT_ONCE, left.shape[0]))
        keys, totals = np.zeros((len(rows), count), np.int64), np.zeros(right.shape[1], np.float32)
        kernels.keep_strongest(rows, first, second, totals, keys)
        links.neighbours[rows] = np.where(keys, ~keys, 0).astype(np.int32)
        links.strengths[rows] = (keys >> 32).astype(np.int32).view(np.float32)

    list(parallel_map(fill, range(0, left.shape[0], BUSINESSES_AT_ONCE)))
    return links
