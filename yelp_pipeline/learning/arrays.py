"""Splitting NumPy arrays into chunks, and saving dataclasses whose fields are arrays."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")
Arrays = tuple[np.ndarray, ...]
"""Arrays that a Numba kernel takes together, such as the three of a CSR matrix."""


class StoredAs(str):
    """A field's name on disk, where it differs: `field: Annotated[np.ndarray, StoredAs("x")]`."""


def chunked(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Consecutive views of up to `size` rows. An empty array gives one empty chunk."""
    return [rows[start : start + size] for start in range(0, max(1, len(rows)), size)]


def save_arrays(arrays: Any, folder: Path) -> None:
    folder.mkdir()
    for name, array in to_stored(arrays).items():
        np.save(folder / f"{name}.npy", array)


def load_arrays(kind: type[Record], folder: Path) -> Record:
    """Memory-map the arrays that `save_arrays` wrote."""
    mapped = {path.stem: np.asarray(np.load(path, "r")) for path in folder.glob("*.npy")}
    return from_stored(kind, mapped)


def to_stored(arrays: Any) -> dict[str, Any]:
    return {stored: getattr(arrays, name) for stored, name in _field_names(arrays).items()}


def from_stored(kind: type[Record], stored: Mapping[str, np.ndarray]) -> Record:
    names = _field_names(kind)
    return kind(**{names[name]: array for name, array in stored.items()})


def _field_names(kind: Any) -> dict[str, str]:
    """Map each stored name to the name of its field."""
    return {str(getattr(f.type, "__metadata__", [f.name])[0]): f.name for f in fields(kind)}
