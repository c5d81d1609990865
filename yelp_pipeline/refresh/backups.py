"""Backing up the warehouse, which alone cannot be rebuilt, and restoring it."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from yelp_pipeline.core import sql
from yelp_pipeline.core.checksums import write_checksums
from yelp_pipeline.core.erasure_log import log_file
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import atomic_write, read_record, remove, sync, write_json
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.outputs import is_intact
from yelp_pipeline.ingest import warehouse, writing
from yelp_pipeline.refresh.erasing import erase
from yelp_pipeline.refresh.operations import apply_closures
from yelp_pipeline.release.journal import Journal, copies, publish_lock
from yelp_pipeline.settings import Settings


def back_up(home: Home, folder: Path) -> None:
    """Write a new folder with the warehouse and the journal. Only ingests wait for it."""
    if folder.exists():
        raise PipelineError(f"{folder} exists already.", "Name a new folder for each backup.")
    if folder.resolve().is_relative_to(home.root.resolve()):
        fix = "Name a folder outside it, so that the backup survives its loss."
        raise PipelineError(f"{folder} is inside the home.", fix)
    with atomic_write(folder) as temporary:
        with warehouse.reading(home):
            temporary.mkdir()
            copy_warehouse(home.warehouse, temporary)
        write_json(temporary / home.journal.name, Journal.read(home))
        write_checksums(temporary)


def copy_warehouse(path: Path, folder: Path) -> None:
    for source in filter(Path.exists, (path, sql.wal_path(path))):
        sync(Path(shutil.copyfile(source, folder / source.name)))


def restore(settings: Settings, backup: Path | None, newer: Path | None) -> Path | None:
    """Put the backup's warehouse in place, and apply the blocks and erasures of the journals.

    `newer` is a later copy of the journal. Returns where the replaced warehouse is kept, if any.
    """
    home, replaced = settings.paths, None
    if backup and not (is_intact(backup) and (backup / home.warehouse.name).exists()):
        fix = "Name a folder that `yelp-pipeline backup` wrote, whole and unchanged."
        raise PipelineError(f"{backup} is not a backup, or is damaged.", fix)
    if not newer and not (backup and any(map(Path.exists, copies(home)))):
        raise PipelineError(
            "Without a current journal, the users forgotten since the backup would come back.",
            "Give your latest copy of journal.json with --journal. If you have none, give the "
            "one in the backup, and repeat each later `forget` and `block`.",
        )
    if backup:
        require_readable(home)
    paths = [newer, backup and backup / home.journal.name]
    journals = [read_journal(path) for path in paths if path]
    # The erasures come first, so that a restore which is cut short brings nobody back.
    with publish_lock(home):
        Forgotten.record(home, [], *filter(None, (each.forgotten for each in journals)))
        remove(log_file(home))
        journal = Journal.read(home)
        journal.blocked = sorted({*journal.blocked, *(journals[0].blocked if newer else [])})
        journal.save(home)
    if backup:
        replaced = replace_warehouse(settings, backup / home.warehouse.name)
    apply_closures(settings)
    if Forgotten.read(home):
        erase(settings)
    return replaced


def require_readable(home: Home) -> None:
    """The present warehouse is set aside, and later erasures must be able to rewrite it."""
    try:
        warehouse.state(home)
    except Unavailable:
        raise
    except (PipelineError, duckdb.Error):
        fix = "Move it out of the home, and run again."
        raise PipelineError(f"{home.warehouse} cannot be read.", fix) from None


def read_journal(path: Path) -> Journal:
    try:
        return Journal.model_validate(read_record(path))
    except (ValueError, IsADirectoryError):
        fix = "Give a copy of journal.json from the top of the home."
        raise PipelineError(f"{path} is missing, or is not a journal.", fix) from None


def replace_warehouse(settings: Settings, source: Path) -> Path | None:
    home = settings.paths
    name = f"warehouse.replaced-{datetime.now(UTC):%Y%m%dT%H%M%S}.duckdb"
    aside = home.root / name if home.warehouse.exists() else None
    with writing.write_lock(home, settings.ingest.wait_seconds) as scratch:
        copy_warehouse(source, scratch)
        warehouse.invalidate_summary(home)
        # The log of a lost warehouse must not be replayed into this one.
        if not aside:
            remove(sql.wal_path(home.warehouse))
        writing.switch_to(home, scratch / source.name, keep_as=aside)
        warehouse.current_state(home)
    return aside
