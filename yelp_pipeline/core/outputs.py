"""Folders that are built once. This gives skipping, resuming and safe retries."""

import logging
from collections.abc import Callable
from pathlib import Path

from yelp_pipeline.core.files import checksum, read_json, remove, replacing, write_json
from yelp_pipeline.core.locks import locked
from yelp_pipeline.core.parallel import parallel_map

log = logging.getLogger(__name__)

SEAL = ".checksums.json"


def build_once(folder: Path, build: Callable[[Path], object]) -> bool:
    """Have `build` fill the folder, unless it is there and whole. Returns whether it had to."""
    with locked(lock_of(folder)):
        if folder.exists():
            if is_whole(folder):
                return False
            log.warning("%s is damaged, and will be built again", folder.name)
        discard(folder)
        with replacing(folder) as aside:
            aside.mkdir()
            build(aside)
            write_json(aside / SEAL, checksums(aside))
        return True


def is_whole(folder: Path) -> bool:
    try:
        return bool(read_json(folder / SEAL) == checksums(folder))
    except (OSError, ValueError):
        return False


def checksums(folder: Path) -> dict[str, str]:
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.is_file()]
    names = (str(path.relative_to(folder)) for path in files)
    return dict(zip(names, parallel_map(checksum, files), strict=True))


def discard(folder: Path) -> None:
    """Remove the folder, and what killed processes left of their attempts at it."""
    for path in [folder, *folder.parent.glob(f".{folder.name}.*.partial")]:
        remove(path)


def lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")
