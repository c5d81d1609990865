"""Values of single reviews, kept from one refresh to the next under a hash of their inputs."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd


class ValueCache:
    """It reads the file `name` in an `earlier` step output, and writes that file for the next."""

    def __init__(self, name: str = "", earlier: Path | None = None) -> None:
        self._file, self._used = f"{name}.npz", list[tuple[np.ndarray, np.ndarray]]()
        self._keys, self._values = pd.Index([], np.uint64), np.empty(0)
        if earlier:
            with np.load(earlier / self._file) as stored:
                self._keys, self._values = pd.Index(stored["keys"]), stored["values"]
        # This also builds the hash table, which threads may then share.
        if not self._keys.is_unique:
            self._keys = self._keys[:0]

    def get(self, keys: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """A value for each key. `compute` is given the positions of the keys that are new."""
        found = self._keys.get_indexer(keys)
        missing = np.flatnonzero(found < 0)
        if len(missing) == len(keys):
            values = compute(missing)
        else:
            values = self._values[found]
            if len(missing):
                values[missing] = compute(missing)
        self._used.append((keys, values))
        return values

    def save(self, folder: Path) -> None:
        """Keep only what was asked for, so that the file does not grow with the refreshes."""
        keys, values = zip(*self._used, strict=True) if self._used else ([[]], [[]])
        np.savez(folder / self._file, keys=np.concatenate(keys), values=np.concatenate(values))


def row_hashes(keys: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """Mix numeric columns into 64-bit keys, at the precision of float32."""
    for column in columns:
        keys = (keys ^ column.astype(np.float32).view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return keys
