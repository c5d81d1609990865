"""Small pieces of array arithmetic that the ranker's features share."""

import numpy as np
from scipy.sparse import csr_array


def group_sums(groups: np.ndarray, values: np.ndarray | None, count: int) -> np.ndarray:
    return np.bincount(groups, values, count).astype(np.float32)


def centred(values: np.ndarray, metro: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each restaurant's value or vector, less the weighted mean of its metro."""
    groups = metro + 1
    members = csr_array((weights, (groups, np.arange(len(groups)))))
    shares = csr_array(members / np.maximum(members.sum(axis=1), 1e-9)[:, None])
    return (values - (shares @ values)[groups]).astype(np.float32)


def starts_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def runs(starts: np.ndarray, rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each row of a ragged array, the first `most` entries: their new starts, and old places."""
    lengths = np.minimum(starts[rows + 1] - starts[rows], most)
    kept = starts_of(lengths)
    return kept, np.arange(kept[-1]) + np.repeat(starts[rows] - kept[:-1], lengths)


def stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable argsort of 32-bit keys. Sorting packed numbers is ten times as fast."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(len(keys))) & 0xFFFFFFFF
