"""Changing the warehouse: in one transaction, or by putting another file in its place."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import atomic_write, remove, sync
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest import ledger, locking, warehouse


@contextmanager
def write_lock(home: Home, seconds: float) -> Iterator[Path]:
    """Wait for the write lock, and yield an empty scratch folder."""
    scratch = home.scratch / "ingest"
    with locking.read_write_lock(home, write=True, seconds=seconds):
        remove(scratch)  # A killed ingest may have left files.
        scratch.mkdir(parents=True)
        try:
            yield scratch
        finally:
            remove(scratch)


@contextmanager
def transaction(path: Path) -> Iterator[sql.Connection]:
    """Nothing lasts unless the block commits. A crash leaves all of the change or none."""
    if not path.exists():
        warehouse.create(path)
    with warehouse.opened(path, write=True, seconds=locking.ATTACH_WAIT_SECONDS) as connection:
        connection.begin()
        for version in range(ledger.format_version(connection), warehouse.FORMAT_VERSION):
            connection.execute(sql.script(__file__, f"format_{version + 1}"))
        yield connection


def backup_path(home: Home, batch_id: int) -> Path:
    """Where the earlier warehouse is kept when this batch replaces it."""
    return home.root / f"warehouse.before-{batch_id}.duckdb"


def switch_to(home: Home, path: Path, keep_as: Path | None = None) -> None:
    """Make the file at `path` the warehouse, in one rename."""
    for each in path, home.warehouse:
        if each.exists():
            # A write-ahead log left behind would be replayed into the wrong file.
            with warehouse.opened(each, write=True, seconds=0) as connection:
                connection.execute("CHECKPOINT warehouse")
    if keep_as:
        with atomic_write(keep_as) as temporary:
            os.link(home.warehouse, temporary)
    path.replace(home.warehouse)
    sync(home.root)
