"""Collaborative filtering on the matrix R of users by restaurants, with recency weights.

Item-item kNN:       normalised covisitation, by the formula in `restaurants/covisitation.py`
Spectral embedding:  the truncated SVD of R, normalised by user and item degrees, as in GF-CF
"""

from itertools import pairwise

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.learning.vectors import truncated_svd
from yelp_pipeline.recommend.recommenders.ranker.arrays import group_sums, hyperbolic_decay
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits
from yelp_pipeline.restaurants.covisitation import covisitation_neighbours

NEIGHBOURS = 300
DECAY_DAYS = 700
# The damping of degrees: a share of the mean degree for kNN, and a number of visits for the SVD.
KNN_DAMPING, SVD_DAMPING = 1 / 8, 3


class ColumnIndex:
    """Maps some restaurants to the columns of a matrix, and all others to a spare last column."""

    def __init__(self, businesses: np.ndarray, restaurant_count: int) -> None:
        self.businesses = np.append(businesses, -1)
        self.column_of = np.full(restaurant_count, len(businesses), np.int32)
        self.column_of[businesses] = np.arange(len(businesses))


def knn_neighbours(visits: UserVisits, restaurant_count: int, k: int) -> ItemNeighbours:
    by_user = visits.matrix(hyperbolic_decay(visits.age, DECAY_DAYS), restaurant_count)
    return covisitation_neighbours(by_user, k, KNN_DAMPING)


def neighbour_scores(
    neighbours: ItemNeighbours,
    indptr: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    columns: ColumnIndex,
    floor: float,
) -> np.ndarray:
    """Users by columns: `floor` plus the weighted similarity to each of the user's visits."""
    out = np.full((len(indptr) - 1, len(columns.businesses)), floor, np.float32)
    visits = frozen(indptr, np.int64), frozen(visited, np.int32), frozen(weights, np.float32)
    nearest = frozen(neighbours.businesses, np.int32), frozen(neighbours.similarity, np.float32)
    _add_neighbour_scores(*visits, *nearest, frozen(columns.column_of, np.int32), out)
    return out


def spectral_embedding(visits: UserVisits, metro: np.ndarray, rank: int) -> np.ndarray:
    """A vector for each restaurant, fitted per metro. `visits` comes from `split_by_metro`."""
    weights = hyperbolic_decay(visits.age, DECAY_DAYS)
    degrees = group_sums(visits.business, weights, len(metro))
    user_degrees = visits.row_sums(weights)[visits.row]
    weights /= np.sqrt((user_degrees + SVD_DAMPING) * (degrees[visits.business] + SVD_DAMPING))
    graph, vectors = visits.matrix(weights, len(metro)), np.zeros((len(metro), rank), np.float32)
    metros, firsts = np.unique(metro[visits.business[visits.indptr[:-1]]], return_index=True)

    def fill(each: tuple[int, tuple[int, int]]) -> None:
        number, (first, last) = each
        restaurants = np.flatnonzero((metro == number) & (degrees > 0))
        vectors[restaurants] = truncated_svd(graph[first:last][:, restaurants], rank)

    list(parallel_map(fill, zip(metros, pairwise([*firsts, len(visits)]), strict=True)))
    return vectors


@kernel(nogil=True)
def _add_neighbour_scores(
    indptr: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    neighbours: np.ndarray,
    similarities: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each visit, add weight times similarity in the column of each of its neighbours.

    Padding has a similarity of 0, so it adds nothing. Unsigned indices spare Numba a sign check.
    """
    for user in range(len(indptr) - 1):
        row = out[user]
        for visit in range(indptr[user], indptr[user + 1]):
            nearest, similarity = neighbours[visited[visit]], similarities[visited[visit]]
            weight = weights[visit]
            for k in range(len(nearest)):
                row[np.uint32(columns[np.uint32(max(nearest[k], 0))])] += weight * similarity[k]
