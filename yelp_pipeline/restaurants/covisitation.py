"""Item-item kNN on a weighted matrix R of users by restaurants.

similarity = D^-1/2 RᵀR D^-1/2, where D holds the damped row sums of RᵀR
"""

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import pair_keys
from yelp_pipeline.learning.top_k import ItemNeighbours, top_k_product

# A user's visits are divided by their number to this power, so very active users count for less.
ACTIVITY_EXPONENT = 0.25
# With less damping, small restaurants that share a single visitor would fill the published lists.
ALSO_LIKED_DAMPING = 16


def covisitation_neighbours(
    visits: csr_array, k: int, damping: float, eligible: np.ndarray | None = None
) -> ItemNeighbours:
    """Each restaurant's `k` most similar, in no order, from positive weights of visits.

    `damping` times the mean degree is added to each degree. Given a mask, only `eligible`
    restaurants are neighbours.
    """
    counts, businesses = np.diff(visits.indptr), visits.indices
    users = np.repeat(np.arange(len(counts)), counts)
    weights = visits.data / counts[users] ** ACTIVITY_EXPONENT
    paths = weights * np.bincount(users, weights).astype(np.float32)[users]
    degrees = np.bincount(businesses, paths, visits.shape[1]).astype(np.float32)
    mean_degree = degrees.sum() / max(np.count_nonzero(degrees), 1)
    weights *= (degrees[businesses] + mean_degree * damping) ** -0.5
    by_user = csr_array((weights.astype(np.float32), businesses, visits.indptr), visits.shape)
    targets = by_user
    if eligible is not None:
        targets = by_user.copy()
        targets.data *= eligible[businesses]
        targets.eliminate_zeros()
    return top_k_product(by_user.T.tocsr(), targets, k)


def also_liked(
    users: np.ndarray, businesses: np.ndarray, metros: np.ndarray, k: int, eligible: np.ndarray
) -> ItemNeighbours:
    """Each restaurant's `k` most similar in its metro, best first, from a row for each like.

    The raw similarities are tiny, so each is given as a share of the restaurant's highest.
    """
    # A row for each user in each metro keeps one person's trip from linking two cities.
    keys, rows = np.unique(pair_keys(metros[businesses], users), return_inverse=True)
    likes = csr_array((np.ones(len(rows), bool), (rows, businesses)), (len(keys), len(metros)))
    found = covisitation_neighbours(likes, k, ALSO_LIKED_DAMPING, eligible)
    order = np.lexsort((found.businesses, -found.similarity))
    similarity = np.take_along_axis(found.similarity, order, 1)
    relative = similarity / np.where(similarity[:, :1] > 0, similarity[:, :1], 1)
    return ItemNeighbours(np.take_along_axis(found.businesses, order, 1), relative)
