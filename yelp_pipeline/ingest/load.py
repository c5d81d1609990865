"""Loads a batch: its files are staged, validated, and committed together or not at all."""

from collections.abc import Collection
from pathlib import Path

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.ingest import dates, guards, ledger, locking, redelivery, warehouse, writing
from yelp_pipeline.ingest.delivery import Delivery
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.removals import count_unmatched
from yelp_pipeline.ingest.report import Report
from yelp_pipeline.ingest.shapes.query import define_macros
from yelp_pipeline.ingest.sources import FIX_SOURCE, DataFile, list_source
from yelp_pipeline.ingest.staging import stage
from yelp_pipeline.ingest.suites import check_batch
from yelp_pipeline.settings import Settings
from yelp_pipeline.validation.results import DATA_DOCS_FILE

SEEN = "seen before"
NOT_DATA = "not named .json, .csv, .parquet or as an archive"


def ingest(settings: Settings, source: Path, replace: bool = False, accept: bool = False) -> Report:
    """Take a file, a folder or an archive as one batch. `replace` starts the warehouse afresh.

    `accept` applies all rows of repeated files, and passes mass removals and contradictory dates.
    Raises `Refused` for a fault of the files, and `Unavailable` when trying again may help.
    """
    source, home = source.expanduser().absolute(), settings.paths
    paths = list_source(source, home.root)
    return run_batch(settings, Delivery(home, source, paths), replace, accept)


def run_batch(settings: Settings, delivery: Delivery, replace: bool, accept: bool) -> Report:
    home, report = settings.paths, Report()
    with writing.write_lock(home, settings.ingest.wait_seconds) as scratch:
        before = warehouse.current_state(home)
        stored = None if replace else before
        files = files_to_load(settings, delivery, stored, scratch, accept, report)
        if files:
            baseline = warehouse.closure_baseline(home, settings.scope.category)
            warehouse.invalidate_summary(home)
            target = scratch / "warehouse.duckdb" if replace else home.warehouse
            last = before.batches[-1]["id"] if before else 0
            with writing.transaction(target) as connection:
                batch_id = ledger.open_batch(connection, home, delivery.source, replace, last)
                if replace and baseline:
                    baseline.carry_over_to(connection)
                load(connection, settings, batch_id, files, report)
                if report.files:
                    if baseline and not accept:
                        baseline.refuse_mass_removal(connection)
                        if replace and baseline.businesses and before and before.newest_review:
                            guards.refuse_partial_replacement(connection)
                    validate(connection, settings, batch_id, accept, report)
                    delivery.require_unchanged()
                    connection.commit()
        if not report.files and SEEN not in report.skipped.values():
            delivery.require_unchanged()
            raise nothing_found(delivery.source, report)
        if replace:
            report.replaced = writing.backup_path(home, batch_id) if before else None
            writing.switch_to(home, target, keep_as=report.replaced)
        after = warehouse.current_state(home)
    report.changed = (before and before.contents) != (after and after.contents)
    return report


def files_to_load(
    settings: Settings,
    delivery: Delivery,
    before: warehouse.State | None,
    scratch: Path,
    accept: bool,
    report: Report,
) -> list[DataFile]:
    """The repeated files that apply, followed by the new files, so that the new ones win."""
    home, seen = settings.paths, before.checksums if before else set()
    files = delivery.unpack(scratch, seen)
    fresh = new_files(files, seen, report)
    if not before or not (checksums := seen & {file.checksum for file in files}):
        return fresh
    with warehouse.opened(home.warehouse, False, locking.ATTACH_WAIT_SECONDS) as connection:
        due = redelivery.overwritten(connection, checksums)
    needed = {checksum for each in due.values() for checksum in each}
    unpacked = {file.checksum: file for file in delivery.unpack(scratch, seen - needed)}
    repeated = {table: [unpacked[checksum] for checksum in each] for table, each in due.items()}
    chosen, report.withheld_rows = redelivery.choose_files(
        settings, before, repeated, scratch, accept
    )
    for file in chosen:
        report.skipped.pop(file.name, None)
    return chosen + fresh


def new_files(files: list[DataFile], seen: Collection[str], report: Report) -> list[DataFile]:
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
    forgotten = Forgotten.read(settings.paths)
    for file in progress.track(files, "Loading files"):
        outcome = stage(connection, file, batch_id, settings.ingest, forgotten)
        if isinstance(outcome, str):
            report.skipped[file.name] = outcome
        else:
            report.files.append(outcome)
            guards.refuse_mixed_synthetic(connection)


def validate(
    connection: sql.Connection, settings: Settings, batch_id: int, accept: bool, report: Report
) -> None:
    guards.refuse_new_ids(connection, batch_id)
    guards.refuse_unrelated_files(connection, batch_id)
    report.stray_reviews = strays = dates.find_strays(connection)
    if strays and not accept:
        max_gap = settings.ingest.max_date_gap_days
        dates.refuse_contradiction(connection, batch_id, strays.newest_review, max_gap)
    report.unmatched_flags = count_unmatched(connection, batch_id)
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
