"""Locks between processes. The system frees them when their holder dies."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock, and say so. A thread that holds it may take it again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, is_singleton=True)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        log.info("Waiting for another process to finish with %s", path.stem)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
