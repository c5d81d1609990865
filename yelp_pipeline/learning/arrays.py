"""Dataclasses of arrays on disk."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Arrays = TypeVar("Arrays")


def save_arrays(arrays: Any, folder: Path) -> None:
    folder.mkdir()
    for field in fields(arrays):
        np.save(folder / f"{field.name}.npy", getattr(arrays, field.name))


def load_arrays(kind: type[Arrays], folder: Path) -> Arrays:
    return kind(**{path.stem: np.asarray(np.load(path, "r")) for path in folder.glob("*.npy")})
