"""The warehouse's record of its batches and files."""

import re
from pathlib import Path
from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import digest, read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest import removals
from yelp_pipeline.ingest.closures import closed_ids
from yelp_pipeline.ingest.dates import newest_review
from yelp_pipeline.ingest.merge import FileMerge
from yelp_pipeline.ingest.report import FileReport
from yelp_pipeline.ingest.tables import TABLES


def validation_folder(home: Home, batch_id: int) -> Path:
    return home.validation / f"batch-{batch_id}"


def format_version(connection: sql.Connection) -> int:
    return connection.execute("SELECT version FROM warehouse.ledger.format").fetchall()[0][0]


def open_batch(
    connection: sql.Connection, home: Home, source: Path, replaces: bool, after: int
) -> int:
    """Record a batch under a number that this home has never used, even for a refused one.

    `after` is the last active batch, which the empty ledger of a replacement does not have.
    """
    counter = home.state / "last_batch.json"
    [(recorded,)] = connection.execute(
        "SELECT coalesce(max(batch_id), 0) FROM warehouse.ledger.batches"
    ).fetchall()
    # The counter may be lost or out of date, so the files that batches have left count too.
    paths = [*home.validation.glob("batch-*"), *home.root.glob("warehouse.before-*.duckdb")]
    left = [int(number[1]) for path in paths if (number := re.search(r"-(\d+)", path.name))]
    counted = read_record(counter).get("batch_id")
    batch_id = 1 + max(after, recorded, *left, counted if isinstance(counted, int) else 0)
    write_json(counter, {"batch_id": batch_id})
    connection.execute(
        "INSERT INTO warehouse.ledger.batches VALUES (?, ?, 'ingest', ?, ?)",
        [batch_id, now(), str(source), replaces],
    )
    return batch_id


def record_undo(connection: sql.Connection, batch_id: int) -> None:
    """Delete the batch's files from the ledger, which is what marks it as undone."""
    connection.execute("DELETE FROM warehouse.ledger.files WHERE batch_id = ?", [batch_id])
    connection.execute(
        "INSERT INTO warehouse.ledger.batches VALUES (?, ?, 'undo', NULL, NULL)", [batch_id, now()]
    )


def next_file_id(connection: sql.Connection) -> int:
    query = "SELECT coalesce(max(file_id), 0) + 1 FROM warehouse.ledger.files"
    return connection.execute(query).fetchall()[0][0]


def record_file(
    merge: FileMerge, report: FileReport, checksum: str, columns: list[str], synthetic: bool | None
) -> None:
    row = (
        *(merge.batch_id, merge.file_id, report.name, checksum, report.table),
        *(columns, synthetic),
        *(report.read, report.new, report.updated, report.unchanged, report.quarantined),
    )
    places = ", ".join("?" * len(row))
    merge.connection.execute(f"INSERT INTO warehouse.ledger.files VALUES ({places})", row)


def summarise(connection: sql.Connection) -> dict[str, Any]:
    """The fields of `warehouse.State`."""
    totals = [
        connection.execute(f"SELECT count(*), sum(fingerprint) FROM warehouse.{name}").fetchall()
        for name in TABLES
    ]
    [facts] = sql.records(
        connection,
        """SELECT
            (SELECT coalesce(bool_or(synthetic), false) FROM warehouse.ledger.files) AS synthetic,
            (SELECT max(time) FROM warehouse.ledger.batches) AS changed_at""",
    )
    batches = sql.records(
        connection,
        """SELECT batch_id AS id, time, source, replaces,
            list({name: name, checksum: checksum, "table": table_name, read: read, new: new,
                updated: updated, unchanged: unchanged, quarantined: quarantined} ORDER BY file_id
            ) AS files
        FROM warehouse.ledger.batches JOIN warehouse.ledger.files USING (batch_id)
        GROUP BY ALL ORDER BY id""",
    )
    facts |= {"newest_review": newest_review(connection), "closed": closed_ids(connection)}
    # Dismissals are left out, because no model reads them and so they call for no refresh.
    deletions = removals.totals(connection, "user_id IS NULL")
    return {"digest": digest(totals + deletions), **facts, "batches": batches}
