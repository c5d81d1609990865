"""The thesis's item-item similarity: shrunk Pearson correlation of user-centred ratings.

similarity = n / (n + 3) * pearson(the ratings of the n common reviewers)
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import Arrays
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.restaurants.neighbours import BLOCK

SHRINKAGE = 3
# Below this a variance or a covariance is rounding error.
EPSILON = 1e-9


def pearson_neighbours(
    users: np.ndarray,
    businesses: np.ndarray,
    stars: np.ndarray,
    restaurant_count: int,
    k: int,
    eligible: np.ndarray | None = None,
) -> ItemNeighbours:
    """Each restaurant's `k` most similar restaurants.

    Only positive similarities are kept, so that they can serve as weights. A correlation is
    undefined, and left out, when either restaurant's common reviewers all agree. Given a mask,
    only `eligible` restaurants are neighbours.
    """
    by_user = centred_ratings(users, businesses, stars, restaurant_count)
    csc, csr = _csr_arrays(by_user.tocsc()), _csr_arrays(by_user)
    found = ItemNeighbours.empty(restaurant_count, k)
    # A copy is writable, so Numba compiles one kernel for both cases.
    allowed = np.ones(restaurant_count, bool) if eligible is None else eligible.copy()

    def fill(rows: np.ndarray) -> None:
        _correlate(rows, csc, csr, allowed, (found.businesses, found.similarity))

    list(parallel_map(fill, chunked(np.arange(restaurant_count), BLOCK)))
    return found


def centred_ratings(
    users: np.ndarray, businesses: np.ndarray, stars: np.ndarray, restaurant_count: int
) -> csr_array:
    """Stars minus the user's mean, with repeat reviews averaged. Zeros are stored explicitly."""
    shape = int(users.max(initial=0)) + 1, restaurant_count
    # One pass over complex numbers sums the stars and counts the repeats.
    totals = csr_array((stars + 1j, (users.astype(np.int32), businesses.astype(np.int32))), shape)
    ratings, rated = totals.data.real / totals.data.imag, np.diff(totals.indptr)
    rows = np.repeat(np.arange(shape[0]), rated)
    means = np.bincount(rows, ratings, shape[0]) / np.maximum(rated, 1)
    return csr_array((ratings - means[rows], totals.indices, totals.indptr), shape)


def common_reviewers(
    users: np.ndarray, businesses: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """How many users reviewed both a restaurant and each neighbour in its row."""
    shape = len(neighbours), int(users.max(initial=0)) + 1
    reviewed = csr_array((np.ones(len(users), bool), (businesses, users)), shape)
    common = np.zeros_like(neighbours)

    def fill(rows: np.ndarray) -> None:
        _count_common(rows, _csr_arrays(reviewed), shape[1], neighbours, common)

    list(parallel_map(fill, chunked(np.arange(len(neighbours)), BLOCK)))
    return common


@kernel(nogil=True)
def _count_common(
    rows: np.ndarray, csr: Arrays, user_count: int, neighbours: np.ndarray, common: np.ndarray
) -> None:
    indptr, reviewers, _ = csr
    is_reviewer = np.zeros(user_count, np.bool_)
    for row in rows:
        own = reviewers[indptr[row] : indptr[row + 1]]
        is_reviewer[own] = True
        for rank, other in enumerate(neighbours[row]):
            if other >= 0:
                for user in reviewers[indptr[other] : indptr[other + 1]]:
                    common[row, rank] += is_reviewer[user]
        is_reviewer[own] = False


def _csr_arrays(matrix: csr_array) -> Arrays:
    return matrix.indptr, matrix.indices, matrix.data


@kernel(nogil=True)
def _correlate(rows: np.ndarray, csc: Arrays, csr: Arrays, mask: np.ndarray, out: Arrays) -> None:
    """For each restaurant, sum n, x, y, xx, yy and xy with each one that shares a reviewer."""
    (business_indptr, reviewers, by_business), (user_indptr, rated, by_user) = csc, csr
    businesses, similarity = out
    sums = np.zeros((len(businesses), 6))
    touched = np.empty(len(businesses) + 1, np.int32)
    for business in rows:
        count = 0
        for i in range(business_indptr[business], business_indptr[business + 1]):
            user, x = reviewers[i], by_business[i]
            for j in range(user_indptr[user], user_indptr[user + 1]):
                other, y = rated[j], by_user[j]
                touched[count] = other
                count += sums[other, 0] == 0
                sums[other, 0] += 1
                sums[other, 1] += x
                sums[other, 2] += y
                sums[other, 3] += x * x
                sums[other, 4] += y * y
                sums[other, 5] += x * y
        for other in touched[:count]:
            n, x, y = sums[other, 0], sums[other, 1], sums[other, 2]
            xx, yy = n * sums[other, 3] - x * x, n * sums[other, 4] - y * y
            xy = n * sums[other, 5] - x * y
            for column in range(6):
                sums[other, column] = 0
            if min(xx, yy, xy) > EPSILON * n and other != business and mask[other]:
                score = np.float32(n / (n + SHRINKAGE) * xy / np.sqrt(xx * yy))
                if score >= similarity[business, -1]:
                    _insert(businesses[business], similarity[business], other, score)


@kernel(nogil=True)
def _insert(businesses: np.ndarray, similarity: np.ndarray, business: int, score: Any) -> None:
    """Insert a neighbour into a sorted row, if it is among the best."""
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
