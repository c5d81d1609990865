"""A batch from files to the warehouse: staged, validated, and committed whole or not at all."""

from collections.abc import Collection
from pathlib import Path

from yelp_pipeline.core import progress, sql
from yelp_pipeline.ingest import guards, ledger, warehouse, writing
from yelp_pipeline.ingest.delivery import Delivery
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.report import Report
from yelp_pipeline.ingest.shapes.query import define_macros
from yelp_pipeline.ingest.sources import FIX_SOURCE, DataFile, list_source
from yelp_pipeline.ingest.staging import stage
from yelp_pipeline.ingest.suites import check_batch
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import DATA_DOCS_FILE

SEEN = "seen before"
NOT_DATA = "not named .json, .csv, .parquet or as an archive"
NO_ROWS = "no rows for any table"


def ingest(settings: Settings, source: Path, replace: bool = False) -> Report:
    """Take a file, a folder or an archive as one batch. `replace` starts the warehouse afresh.

    Raises `Refused` for a fault of the files, and `Unavailable` when trying again may help.
    """
    source, home = source.expanduser().absolute(), settings.paths
    return take(settings, Delivery(home, source, list_source(source, home.root)), replace)


def take(settings: Settings, delivery: Delivery, replace: bool = False) -> Report:
    home, report = settings.paths, Report()
    with writing.sole_writer(home, settings.ingest.wait_seconds) as scratch:
        before = warehouse.settled_state(home)
        seen = before.checksums if before and not replace else set()
        files = unseen(delivery.unpack(scratch, seen), seen, report)
        if files:
            warehouse.expect_change(home)
            target = scratch / "warehouse.duckdb" if replace else home.warehouse
            last = before.batches[-1]["id"] if before else 0
            with writing.transaction(target) as connection:
                batch_id = ledger.open_batch(connection, home, delivery.source, replace, last)
                load(connection, settings, batch_id, files, report)
                delivery.require_unchanged()
                if report.files:
                    connection.commit()
        if not report.files and SEEN not in report.skipped.values():
            raise nothing_found(delivery.source, report)
        if replace:
            report.replaced = writing.replaced_by(home, batch_id) if before else None
            writing.switch_to(home, target, keep_as=report.replaced)
        after = warehouse.settled_state(home)
    report.changed = (before and before.digest) != (after and after.digest)
    return report


def unseen(files: list[DataFile], seen: Collection[str], report: Report) -> list[DataFile]:
    fresh: dict[str, DataFile] = {}
    for file in files:
        if not file.format:
            report.skipped[file.name] = NOT_DATA
        elif file.checksum in seen:
            report.skipped[file.name] = SEEN
        elif first := fresh.get(file.checksum):
            report.skipped[file.name] = f"a copy of {first.name}"
        else:
            fresh[file.checksum] = file
    return list(fresh.values())


def load(
    connection: sql.Connection,
    settings: Settings,
    batch_id: int,
    files: list[DataFile],
    report: Report,
) -> None:
    define_macros(connection)
    for file in progress.track(files, "Loading files"):
        if counts := stage(connection, file, batch_id, settings.ingest):
            report.files.append(counts)
            guards.refuse_mixing(connection)
        else:
            report.skipped[file.name] = NO_ROWS
    if not report.files:
        return
    guards.refuse_new_ids(connection, batch_id)
    guards.refuse_stray_dates(connection, batch_id, settings.ingest.max_date_gap_days)
    folder = ledger.validation_folder(settings.paths, batch_id)
    report.checks = check_batch(connection, settings, batch_id, folder)
    report.batch_id, report.data_docs = batch_id, folder / DATA_DOCS_FILE


def nothing_found(source: Path, report: Report) -> Refused:
    passed_over = [f"{name} ({why})" for name, why in report.skipped.items()]
    return Refused(
        f"There is no Yelp data in {source}: "
        + (f"it has only {', '.join(passed_over[:5])}." if passed_over else "it is empty."),
        FIX_SOURCE,
    )
