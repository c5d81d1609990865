"""Small NumPy helpers."""

import numpy as np
from numpy.typing import ArrayLike

Arrays = tuple[np.ndarray, ...]
"""Arrays that a Numba kernel takes together, such as the three of a CSR matrix."""

LOW_BITS = 32
LOW_MASK = (1 << LOW_BITS) - 1


def frozen(array: ArrayLike, kind: type | None = None) -> np.ndarray:
    """A read-only view, so that Numba compiles one kernel for mapped and for ordinary arrays."""
    view = np.ascontiguousarray(array, kind).view(np.ndarray)
    view.flags.writeable = False
    return view


def pair_keys(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pack pairs of 32-bit integers into int64 keys that sort as the pairs do. `low` is >= 0."""
    return high.astype(np.int64, copy=False) << LOW_BITS | low


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that `pair_keys` packed."""
    return keys >> LOW_BITS, keys & LOW_MASK


def cumcount(keys: np.ndarray) -> np.ndarray:
    """Each row's position, from 0, among the adjacent rows with the same key."""
    rows = np.arange(len(keys))
    return rows - np.maximum.accumulate(np.where(keys != np.roll(keys, 1), rows, 0))


def sample(rows: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` of the rows, drawn with a fixed seed and kept in order."""
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:limit])]
