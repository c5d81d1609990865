"""Files that are delivered again.

Their closures always apply, and so do the `true` rows of files of deletions or dismissals. Their
other rows could set newer values back, so they wait for `--accept`. The files are taken in the
order in which they were last loaded, so that delivering a whole folder again changes nothing.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import checksum
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.ingest import writing
from yelp_pipeline.ingest.closures import closed_ids
from yelp_pipeline.ingest.shapes.query import define_macros
from yelp_pipeline.ingest.sources import DataFile
from yelp_pipeline.ingest.staging import stage
from yelp_pipeline.ingest.tables import BUSINESSES, FLAG_TABLES, TABLES, Table
from yelp_pipeline.ingest.warehouse import State
from yelp_pipeline.settings import Settings

DRY_RUN_BATCH = 0


def overwritten(connection: sql.Connection, checksums: set[str]) -> dict[str, list[str]]:
    """By table, the checksums that could change something, in the order in which to load them.

    Those are the first file whose rows another has changed since, and the files loaded after it.
    """
    found = {}
    for table in (TABLES | FLAG_TABLES).values():
        entries = connection.execute(
            "SELECT file_id, checksum FROM warehouse.ledger.files WHERE table_name = ? ORDER BY 1",
            [table.name],
        ).fetchall()
        latest = {each: file_id for file_id, each in entries if each in checksums}
        others = [file_id for file_id, each in entries if each not in checksums]
        if not latest or max(others, default=0) < min(latest.values()):
            continue
        query = sql.script(__file__, "overwritten").format(table=table.name, key=table.key)
        values = {"latest": list(latest.values()), "others": others}
        if first := connection.execute(query, values).fetchall()[0][0]:
            due = (each for each, file_id in latest.items() if file_id >= first)
            found[table.name] = sorted(due, key=latest.__getitem__)
    return found


def choose_files(
    settings: Settings,
    before: State,
    repeated: Mapping[str, list[DataFile]],
    scratch: Path,
    accept: bool,
) -> tuple[list[DataFile], int]:
    """The files to load for the repeated ones of each table, and how many rows are withheld."""
    chosen, withheld = [], 0
    for table, files in repeated.items():
        closures = []
        if table == BUSINESSES.name:
            closures = new_closures(settings, before, files, scratch)
        elif table in FLAG_TABLES:
            closures = new_flags(settings, FLAG_TABLES[table], files, scratch)
        changes = count_changes(settings, table, closures, files)
        if changes and not accept:
            chosen += closures
            withheld += changes
        elif changes or closures:
            chosen += files
    return chosen, withheld


def new_closures(
    settings: Settings, before: State, files: Sequence[DataFile], scratch: Path
) -> list[DataFile]:
    """A file of only the closures in these files, unless all those businesses are closed now."""
    with dry_run(settings) as connection:
        connection.execute("DELETE FROM warehouse.businesses")
        connection.execute("DELETE FROM warehouse.ledger.inherited_closures")
        stage_all(connection, settings, files)
        closed = closed_ids(connection)
    if set(closed) <= set(before.closed):
        return []
    rows = ({"business_id": each, "is_open": 0, "synthetic": before.synthetic} for each in closed)
    extract = scratch / "closures.json"
    extract.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")
    name = f"the closures in {', '.join(file.name for file in files)}"
    return [DataFile(name, "json", checksum(extract), extract)]


def new_flags(
    settings: Settings, table: Table, files: Sequence[DataFile], scratch: Path
) -> list[DataFile]:
    """A file of only the flags that these files would set again, if there are any."""
    extract = scratch / f"{table.name}.json"
    with dry_run(settings) as connection:
        stage_all(connection, settings, files)
        rows = f"""SELECT {", ".join(table.columns(connection))} FROM warehouse.{table.name}
            WHERE batch_id = {DRY_RUN_BATCH} AND {table.required[-1]}"""
        [(count,)] = connection.execute(f"COPY ({rows}) TO {sql.literal(extract)}").fetchall()
    name = f"the flags set in {', '.join(file.name for file in files)}"
    return [DataFile(name, "json", checksum(extract), extract)] if count else []


def count_changes(
    settings: Settings, table: str, closures: Sequence[DataFile], files: Sequence[DataFile]
) -> int:
    """How many rows the files would change, beyond their closures."""
    with dry_run(settings) as connection:
        stage_all(connection, settings, closures)
        connection.execute(f"CREATE TEMP TABLE kept AS SELECT fingerprint FROM warehouse.{table}")
        stage_all(connection, settings, files)
        query = f"SELECT count(*) FROM warehouse.{table} ANTI JOIN kept USING (fingerprint)"
        return connection.execute(query).fetchall()[0][0]


@contextmanager
def dry_run(settings: Settings) -> Iterator[sql.Connection]:
    """A transaction that is never committed."""
    with writing.transaction(settings.paths.warehouse) as connection:
        define_macros(connection)
        yield connection


def stage_all(connection: sql.Connection, settings: Settings, files: Sequence[DataFile]) -> None:
    # The files passed the limits when they were first loaded, perhaps under other settings.
    unlimited = settings.ingest.model_copy(update={"max_bad_share": 1})
    for file in files:
        stage(connection, file, DRY_RUN_BATCH, unlimited, Forgotten.read(settings.paths))
