"""The first stage: each user's top candidates by the retrieval logit, from their pool."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.learning.top_k import top_k_columns
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.covisitation import ColumnIndex
from yelp_pipeline.recommend.recommenders.ranker.features import PAIR_FEATURES, Candidates

# BLAS repacks the item matrix for each product, so wider embeddings take more users per product.
MIN_PRODUCT_USERS, MAX_PRODUCT_USERS, DIMENSIONS_PER_STEP = 12, 240, 8
# Pair features are then added to this many scores at a time, which fit in the processor's cache.
BLOCK_SCORES = 250_000


def retrieve(batch: UserBatch, weights: dict[str, np.ndarray], count: int) -> np.ndarray:
    """Each user's best `count` unreviewed restaurants, best first and padded with -1.

    `weights` has a column of per-user weights for each feature to use. Sort the batch by pool.
    """
    restaurants, reviewed = batch.restaurants, batch.reviewed
    # Item features and embeddings are all dot products, so one matrix product scores them.
    item_features = zip(restaurants.feature_names, restaurants.features, strict=True)
    factors = {name: (np.float32(1), values[:, None]) for name, values in item_features}
    products = {k: v for k, v in (factors | batch.embedding_pairs).items() if k in weights}
    if unknown := weights.keys() - products.keys() - {n for f in PAIR_FEATURES for n in f.names}:
        raise ValueError(f"Retrieval has weights for undeclared features: {sorted(unknown)}.")
    # Models saved by earlier versions also have weights for reranker-only features.
    pair_features = [f for f in PAIR_FEATURES if f.in_retrieval and weights.keys() & f.names]
    pair_weights = {name: frozen(weight[:, 0], np.float32) for name, weight in weights.items()}
    left = np.hstack([weights[name] * users for name, (users, _) in products.items()])
    left = np.pad(left, [(0, MAX_PRODUCT_USERS), (0, 0)])

    found = np.full((len(batch.users), count), -1)
    metros, areas = batch.metros, restaurants.areas(batch.visits, batch.metros)
    changes = np.flatnonzero(np.diff(metros) | np.diff(areas)) + 1
    for first, last in pairwise([0, *changes, len(found)]):
        businesses = restaurants.pools(metros[first]).pools[areas[first]]
        pool = ColumnIndex(businesses, batch.restaurant_count)
        candidates = Candidates(restaurants, pool.businesses[None].clip(0), pool)
        right = np.hstack([items.take(pool.businesses, axis=0) for _, items in products.values()])
        for rows, scores in _product_blocks(left, right.T, first, last):
            for each in pair_features:
                columns = each.compute(batch, rows, candidates)
                for name, values in zip(each.names, columns, strict=True):
                    if name in weights:
                        _add_weighted(scores, values, pair_weights[name][rows])
            seen = slice(reviewed.indptr[rows.start], reviewed.indptr[rows.stop])
            cells = reviewed.row[seen] - rows.start, pool.column_of[reviewed.business[seen]]
            scores[cells] = scores[:, -1] = -np.inf
            found[rows] = pool.businesses[top_k_columns(scores, count)]
    return found


def _product_blocks(
    left: np.ndarray, right: np.ndarray, first: int, last: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows `first` to `last` of `left @ right`, a few at a time."""
    dimensions, width = right.shape
    size = min(MIN_PRODUCT_USERS * (1 + dimensions // DIMENSIONS_PER_STEP), MAX_PRODUCT_USERS)
    step = max(MIN_PRODUCT_USERS, BLOCK_SCORES // width)
    product = np.empty((size, width), np.float32)
    for start in range(first, last, size):
        # Every product has the same shape, because BLAS rounds differently for other shapes.
        np.matmul(left[start : start + size], right, out=product)
        wanted = product[: last - start]
        for at in range(0, len(wanted), step):
            block = wanted[at : at + step]
            yield slice(start + at, start + at + len(block)), block


@kernel(nogil=True)
def _add_weighted(scores: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Add each row of values times its weight, in one pass where NumPy takes two."""
    for user in range(len(scores)):
        row, added, weight = scores[user], values[user], weights[user]
        for j in range(len(row)):
            row[j] += weight * added[j]
