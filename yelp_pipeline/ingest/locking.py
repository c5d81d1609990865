"""A read-write lock on the warehouse, between the pipeline's processes.

DuckDB's own lock fails at once, so the pipeline's processes wait on this one. Any that then holds
the file is an outside program. Unlike `core.locks`, it admits many readers and has a timeout.
"""

import fcntl
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.home import Home

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
ATTACH_WAIT_SECONDS = 3
# This storage version lets notebooks with DuckDB 1.x open the file.
STORAGE = "STORAGE_VERSION 'v1.2.0'"


def retry(attempt: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() >= deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


@contextmanager
def read_write_lock(home: Home, write: bool, seconds: float) -> Iterator[None]:
    """Admit many readers or one writer. The system releases the lock if its process dies."""
    holder = "a refresh or another ingest" if write else "an ingest"
    with home.lock_file("warehouse").open("a") as file:

        def attempt() -> bool:
            try:
                fcntl.flock(file, (fcntl.LOCK_EX if write else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

        if not attempt():
            if seconds:
                log.info("Waiting for %s to finish with the warehouse.", holder)
            if not retry(attempt, seconds):
                cause = f"The warehouse is still in use by {holder} after {seconds:g} s."
                raise Unavailable(cause, "Run again when that has finished.")
        yield


def attach(connection: sql.Connection, path: Path, write: bool, seconds: float) -> None:
    """Attach the file as `warehouse`, giving a program that holds it a moment to let go."""
    conflicts: list[str] = []

    def attempt() -> bool:
        options = STORAGE if write else "READ_ONLY"
        try:
            connection.execute(f"ATTACH {sql.literal(path)} AS warehouse (TYPE duckdb, {options})")
        except duckdb.IOException as error:
            if "not a valid DuckDB" in str(error) or "version number" in str(error):
                cause = f"{path} is damaged, or written by a newer DuckDB: {error}"
                raise PipelineError(
                    cause, "Restore it, or move it away and ingest again."
                ) from error
            if "Could not set lock" not in str(error):
                raise
            conflicts.append(str(error))
            return False
        return True

    if not retry(attempt, min(seconds, ATTACH_WAIT_SECONDS)):
        holder = re.search(r"held in (.*?\(PID \d+\))", conflicts[-1])
        raise Unavailable(
            f"The warehouse {path} is locked by {holder[1] if holder else 'another program'}.",
            "Close the notebook or shell that has it open, and run again. "
            "Nothing has changed, and published/current can be read at any time.",
        )
