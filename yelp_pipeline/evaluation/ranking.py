"""Metrics of top-N lists.

`lists` has a row of restaurant numbers for each user, best first, and -1 where a list is short.
`liked` and `stars` are sparse, with the same rows and a column for each restaurant.
"""

import numpy as np
from scipy.sparse import csr_array


def as_lists(
    users: np.ndarray, listed: np.ndarray, ranks: np.ndarray, businesses: np.ndarray, length: int
) -> np.ndarray:
    """The `lists` of the sorted `users`, from table rows of those users with ranks from 1."""
    lists, shown = np.full((len(users), length), -1), ranks <= length
    lists[np.searchsorted(users, listed[shown]), ranks[shown] - 1] = businesses[shown]
    return lists


def values_at(lists: np.ndarray, matrix: csr_array) -> np.ndarray:
    """The matrix's value for each entry of the lists, or 0. One list may stand for every row's."""
    rows, lists = np.broadcast_arrays(np.arange(matrix.shape[0])[:, None], lists)
    if not lists.size:
        return np.zeros(lists.shape)
    matrix.sum_duplicates()  # This sorts the rows, so that a look-up is a binary search.
    return matrix[rows.ravel(), lists.ravel()].reshape(lists.shape) * (lists >= 0)


def ndcg(lists: np.ndarray, liked: csr_array) -> np.ndarray:
    """Each user's normalised discounted cumulative gain. Every user must like something."""
    discount = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    possible = np.minimum(liked.count_nonzero(axis=1), lists.shape[1])
    return (values_at(lists, liked) > 0) @ discount / discount.cumsum()[possible - 1]


def recall(lists: np.ndarray, liked: csr_array) -> np.ndarray:
    """The share of each user's likes that is in their list."""
    return (values_at(lists, liked) > 0).sum(axis=1) / liked.count_nonzero(axis=1)


def hit_rate(lists: np.ndarray, liked: csr_array) -> np.ndarray:
    """1 for each user whose list holds something they liked, and 0 for the others."""
    return (values_at(lists, liked) > 0).any(axis=1).astype(float)


def satisfaction(lists: np.ndarray, stars: csr_array) -> np.ndarray:
    """The stars of each later visit to a listed restaurant. The paper reports mean and count."""
    given = values_at(lists, stars)
    return given[given > 0].astype(float)


def diversity(lists: np.ndarray, vectors: np.ndarray | csr_array) -> np.ndarray:
    """Intra-list diversity: for each list of two or more, the mean of 1 - cosine over its pairs.

    `vectors` has a row for each restaurant, of length 1 or all zero.
    """
    members, vectors = _members(lists, vectors.shape[0]), csr_array(vectors)
    sums, sizes = members @ vectors, members.sum(axis=1)
    # The squared norm of a sum is the dot products of all ordered pairs, plus the squared norms.
    alike = (sums * sums).sum(axis=1) - members @ (vectors * vectors).sum(axis=1)
    return 1 - alike[sizes > 1] / (sizes * (sizes - 1))[sizes > 1]


def list_overlap(lists: np.ndarray) -> np.ndarray:
    """Each list's mean cosine with the other lists, leaving empty ones out. Lower is more personal.

    The mean of these is what the quality paper calls personalization.
    """
    lists = lists[(lists >= 0).any(axis=1)]
    if len(lists) < 2:
        return np.empty(0)
    members = _members(lists, lists.max() + 1)
    unit = csr_array(members / np.sqrt(members.sum(axis=1))[:, None])
    return (unit @ unit.sum(axis=0) - 1) / (len(lists) - 1)


def coverage(lists: np.ndarray, catalogue_size: int) -> float:
    """The share of the catalogue that is in some list. It grows with the number of lists."""
    return len(np.unique(lists[lists >= 0])) / int(catalogue_size)


def _members(lists: np.ndarray, restaurant_count: int) -> csr_array:
    rows, places = np.nonzero(lists >= 0)
    cells = rows, lists[rows, places]
    return csr_array((np.ones(len(rows)), cells), shape=(len(lists), restaurant_count))
