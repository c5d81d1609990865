"""Array arithmetic that the ranker's features share."""

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import LOW_MASK, pair_keys

EPSILON = 1e-9


def hyperbolic_decay(age: np.ndarray, days: float) -> np.ndarray:
    """A weight of 1/2 after `days` and 1/3 after twice that, so old visits still count."""
    return (days / (days + age)).astype(np.float32)


def group_sums(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(groups, values, count).astype(np.float32)


def centre_by_metro(values: np.ndarray, metro: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Subtract the weighted mean of its metro from each restaurant's value or vector."""
    groups = metro + 1  # The metro -1 holds the restaurants that cannot be placed.
    members = csr_array((weights, (groups, np.arange(len(groups)))))
    shares = csr_array(members / np.maximum(members.sum(axis=1), EPSILON)[:, None])
    return (values - (shares @ values)[groups]).astype(np.float32)


def to_indptr(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def csr_heads(indptr: np.ndarray, rows: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Select the first `limit` entries of some CSR rows. Return their indptr and old positions."""
    lengths = np.minimum(indptr[rows + 1] - indptr[rows], limit)
    kept = to_indptr(lengths)
    return kept, np.arange(kept[-1]) + np.repeat(indptr[rows] - kept[:-1], lengths)


def stable_argsort(keys: np.ndarray) -> np.ndarray:
    """For 32-bit keys. Sorting them packed with their positions is ten times as fast as NumPy's."""
    return np.sort(pair_keys(keys, np.arange(len(keys)))) & LOW_MASK
