"""Opens the warehouse, and caches a summary that can be read while it is locked."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import NoData, PipelineError, Unavailable
from yelp_pipeline.core.files import atomic_write, digest, read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest import ledger, locking, removals
from yelp_pipeline.ingest.closures import ClosureBaseline

FORMAT_VERSION = 3
READ_WAIT_SECONDS = 900
SUMMARY = "warehouse.json"


@dataclass(frozen=True)
class State:
    digest: str
    """A hash of the five tables and the deletions. It does not depend on how they arrived."""
    synthetic: bool
    changed_at: str
    """The last batch or undo, as an ISO time in UTC."""
    newest_review: date | None
    """The day of the newest review, leaving out a very few that lie long after all the others."""
    batches: list[dict[str, Any]]
    """The batches not undone, oldest first: id, time, source, replaces, files and validation."""
    closed: list[str]
    """The ids of the businesses that are closed, in order. No live release may list them."""
    removals: str
    """A hash of the deletions and dismissals."""

    @property
    def contents(self) -> tuple[str, str]:
        return self.digest, self.removals

    @property
    def checksums(self) -> set[str]:
        return {file["checksum"] for batch in self.batches for file in batch["files"]}


def state(home: Home) -> State | None:
    """What the warehouse holds, or None if it has no batch.

    While a writer is at work, the answer is what it held before. Only if the summary is lost too
    does this wait a moment, and then raise `Unavailable` rather than report no closures.
    """
    if is_stale(home):
        seconds = 0 if summary_of(home) else locking.ATTACH_WAIT_SECONDS
        try:
            with locking.read_write_lock(home, write=False, seconds=seconds):
                summarise(home, seconds)
        except Unavailable:
            if not summary_of(home):
                raise
    return cached_state(home)


def current_state(home: Home) -> State | None:
    """The state, for a caller that holds the lock. It is right even after a crash or a copy."""
    if is_stale(home):
        summarise(home, locking.ATTACH_WAIT_SECONDS)
    return cached_state(home)


def cached_state(home: Home) -> State | None:
    summary = summary_of(home)
    if not summary.get("batches"):
        return None
    newest = summary["newest_review"] and date.fromisoformat(summary["newest_review"])
    batches = [
        batch | {"validation": str(ledger.validation_folder(home, batch["id"]))}
        for batch in summary["batches"]
    ]
    fields = summary["digest"], summary["synthetic"], summary["changed_at"]
    return State(*fields, newest, batches, summary["closed"], summary["removals"])


@contextmanager
def reading(home: Home) -> Iterator[sql.Connection]:
    """A connection with the file attached read-only as `warehouse`, and the view `removals`.

    An ingest waits for its end.
    """
    nothing = NoData(
        f"The warehouse in {home.root} has no reviews.",
        "Ingest some with --source PATH, or try `yelp-pipeline demo`.",
    )
    if not home.warehouse.exists():
        raise nothing
    with locking.read_write_lock(home, write=False, seconds=READ_WAIT_SECONDS):
        if not (held := current_state(home)) or not held.newest_review:
            raise nothing
        with opened(home.warehouse, write=False, seconds=READ_WAIT_SECONDS) as connection:
            rows = removals.current_removals(connection)
            connection.execute(f"CREATE TEMP VIEW removals AS FROM {rows}")
            yield connection


@contextmanager
def opened(path: Path, write: bool, seconds: float) -> Iterator[sql.Connection]:
    """The caller must hold the lock. Closing rolls back whatever was not committed."""
    with sql.writable(path) if write else nullcontext(path) as file, sql.connect() as connection:
        locking.attach(connection, file, write, seconds)
        if not connection.execute("""FROM duckdb_tables() WHERE database_name = 'warehouse'
                AND schema_name = 'ledger' AND table_name = 'format'""").fetchall():
            cause = f"{path} is not a warehouse of this pipeline."
            raise PipelineError(cause, "Move it away, or choose another --home.")
        require_known_format(path, ledger.format_version(connection))
        yield connection


def closure_baseline(home: Home, category: str) -> ClosureBaseline | None:
    """The businesses as they are now, for a caller that holds the write lock."""
    if not home.warehouse.exists():
        return None
    with opened(home.warehouse, write=False, seconds=locking.ATTACH_WAIT_SECONDS) as connection:
        return ClosureBaseline(connection, category)


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise PipelineError(
            f"{path} has format version {version}, and this yelp-pipeline reads up to "
            f"{FORMAT_VERSION}.",
            "Upgrade yelp-pipeline, or choose another --home.",
        )


def create(path: Path) -> None:
    sql.wal_path(path).unlink(missing_ok=True)
    with (
        atomic_write(path) as temporary,
        sql.writable(temporary) as file,
        sql.connect() as connection,
    ):
        locking.attach(connection, file, write=True, seconds=0)
        connection.execute(f"""BEGIN; {sql.script(__file__, "schema")}
            INSERT INTO warehouse.ledger.format VALUES (1);
            COMMIT; CHECKPOINT warehouse""")


def signature(home: Home) -> list[int]:
    found = []
    for path in home.warehouse, sql.wal_path(home.warehouse):
        with suppress(FileNotFoundError):
            status = path.stat()
            found += [status.st_size, status.st_mtime_ns]
    return found


def is_stale(home: Home) -> bool:
    """Whether the file or the copy of its removals has changed since the summary was made."""
    summary = summary_of(home)
    return home.warehouse.exists() and (
        summary.get("signature") != signature(home)
        or summary["removals_checksum"] != removals.stored_checksum(home)
    )


def invalidate_summary(home: Home) -> None:
    """Mark the summary stale beforehand, since some file systems keep times too coarsely."""
    write_summary(home, summary_of(home) | {"signature": None})


def summary_of(home: Home) -> dict[str, Any]:
    """Empty if the summary is missing, damaged, of another format, or has no warehouse."""
    summary = read_record(home.state / SUMMARY)
    is_intact = summary.pop("checksum", None) == digest(FORMAT_VERSION, summary)
    return summary if is_intact and home.warehouse.exists() else {}


def write_summary(home: Home, summary: dict[str, Any]) -> None:
    write_json(home.state / SUMMARY, summary | {"checksum": digest(FORMAT_VERSION, summary)})


def summarise(home: Home, seconds: float) -> None:
    with opened(home.warehouse, write=False, seconds=seconds) as connection:
        summary = ledger.summarise(connection) | removals.store_removals(connection, home)
        write_summary(home, {"signature": signature(home), **summary})
