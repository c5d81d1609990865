"""Splitting NumPy arrays into chunks, and saving arrays and tables so that they can be mapped."""

from collections.abc import Collection, Mapping
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyarrow import feather

Record = TypeVar("Record")


class StoredAs(str):
    """A field's name on disk, where it differs: `field: Annotated[np.ndarray, StoredAs("x")]`."""


def chunked(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Consecutive views of up to `size` rows. An empty array gives one empty chunk."""
    return [rows[start : start + size] for start in range(0, max(1, len(rows)), size)]


def save_arrays(record: Any, folder: Path, without: Collection[str] = ()) -> None:
    """Write a file for each array, and a folder for each field that is a dataclass of arrays."""
    folder.mkdir(exist_ok=True)
    for stored, field in _stored_fields(record).items():
        if field.name in without:
            continue
        if is_dataclass(value := getattr(record, field.name)):
            save_arrays(value, folder / stored)
        else:
            np.save(folder / f"{stored}.npy", value)


def load_arrays(kind: type[Record], folder: Path, **given: Any) -> Record:
    """Memory-map what `save_arrays` wrote. `given` has the fields that it was told to leave out."""
    for stored, field in _stored_fields(kind).items():
        if field.name in given:
            continue
        if is_dataclass(inner := getattr(field.type, "__origin__", field.type)):
            given[field.name] = load_arrays(cast(type, inner), folder / stored)
        else:
            given[field.name] = np.asarray(np.load(folder / f"{stored}.npy", "r"))
    return kind(**given)


def save_tables(tables: Mapping[str, pa.Table], folder: Path) -> None:
    for name, table in tables.items():
        feather.write_feather(table, folder / f"{name}.arrow", compression="uncompressed")


def load_tables(folder: Path) -> dict[str, pa.Table]:
    return {at.stem: feather.read_table(at, memory_map=True) for at in folder.glob("*.arrow")}


def to_stored(record: Any) -> dict[str, Any]:
    return {stored: getattr(record, field.name) for stored, field in _stored_fields(record).items()}


def from_stored(kind: type[Record], stored: Mapping[str, np.ndarray]) -> Record:
    known = _stored_fields(kind)
    return kind(**{known[name].name: array for name, array in stored.items()})


def _stored_fields(kind: Any) -> dict[str, Field[Any]]:
    return {str(getattr(f.type, "__metadata__", [f.name])[0]): f for f in fields(kind)}
