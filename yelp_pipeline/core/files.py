"""Writing files so that a reader sees all of a change or none of it, and naming them by content."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

PACKAGE = Path(__file__).parent.parent
MAX_COPY_BYTES = 5_000_000


def bundled(name: str) -> Path:
    """`dags`, `plugins` or `expectations`: in the installed package, or beside it in a checkout."""
    return PACKAGE / name if (PACKAGE / name).is_dir() else PACKAGE.parent / name


def digest(*values: Any) -> str:
    """A short hash of JSON-like values."""
    return xxhash.xxh3_64_hexdigest(json.dumps(values, sort_keys=True, default=str).encode())


def checksum(path: Path) -> str:
    """The file's XXH3-128, as `xxh128sum` prints it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_record(path: Path) -> dict[str, Any]:
    """A JSON object that can be done without. It is empty if the file is missing or damaged."""
    try:
        found = read_json(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def write_json(path: Path, value: Any) -> None:
    """`value` may be a pydantic model."""
    value = value.model_dump(mode="json") if hasattr(value, "model_dump") else value
    with atomic_write(path) as temporary:
        temporary.write_text(json.dumps(value, indent=2, default=str), encoding="utf-8")


@contextmanager
def atomic_write(target: Path) -> Iterator[Path]:
    """Yield an unused path, and rename what is built there to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield temporary
        if temporary.is_file() and not temporary.is_symlink():
            sync(temporary)
        temporary.replace(target)
    finally:
        remove(temporary)


def sync(path: Path) -> None:
    """Flush a file or a folder's entries to disk, so that they survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def share(source: Path, target: Path) -> None:
    """Give an immutable file or folder a second name.

    A large file is linked, which costs no time or space. A small one is copied, so that damage to
    one name spares the other.
    """
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for path in source.glob("[!.]*"):
            share(path, target / path.name)
    else:
        (os.link if source.stat().st_size > MAX_COPY_BYTES else shutil.copyfile)(source, target)


def link_tree(source: Path, target: Path) -> None:
    """Copy a folder of immutable files as hard links, which cost neither time nor space."""
    shutil.copytree(source, target, copy_function=os.link, dirs_exist_ok=True)
