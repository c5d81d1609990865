"""Step outputs, each of which is built once. This gives skipping, resuming and safe retries.

A step writes to a temporary folder, records checksums, and renames it, so a crash leaves no
partial output.
"""

import logging
from collections.abc import Callable
from pathlib import Path

from yelp_pipeline.core.checksums import damaged_files, read_checksums, write_checksums
from yelp_pipeline.core.files import atomic_write, remove
from yelp_pipeline.core.locks import locked

log = logging.getLogger(__name__)


def build_once(folder: Path, build: Callable[[Path], object]) -> bool:
    """Have `build` fill the folder, unless it is there and intact. Returns whether it had to."""
    with locked(lock_of(folder)):
        if folder.exists():
            if is_intact(folder):
                return False
            log.warning("%s is damaged, and will be built again", folder.name)
        discard(folder)
        with atomic_write(folder) as temporary:
            temporary.mkdir()
            build(temporary)
            write_checksums(temporary)
        return True


def is_intact(folder: Path) -> bool:
    listed = read_checksums(folder)
    return listed is not None and not damaged_files(folder, listed)


def discard(folder: Path) -> None:
    """Remove the folder, and what killed processes left of their attempts at it."""
    for path in [folder, *folder.parent.glob(f".{folder.name}.*.partial")]:
        remove(path)


def lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")
