"""The erasure of forgotten users from every file in the home.

Each stage can be repeated. What says where a user is, the warehouse, is erased last, so an erasure
that was cut short finds the same rows and words again.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.erasure_log import ErasureLog
from yelp_pipeline.core.files import remove
from yelp_pipeline.core.forgotten import Forgotten, copies
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.erasure import artifacts, records, releases, warehouses
from yelp_pipeline.erasure.subjects import Subjects
from yelp_pipeline.ingest import inbox
from yelp_pipeline.ingest.forgotten_files import FileEraser
from yelp_pipeline.ingest.forgotten_rows import RowEraser
from yelp_pipeline.refresh import exporting
from yelp_pipeline.refresh.operations import apply_closures
from yelp_pipeline.refresh.publishing import add_report
from yelp_pipeline.registry.local_store import artifact_root
from yelp_pipeline.release import journal
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)


def erase(settings: Settings) -> None:
    """A user who is forgotten while it runs is left whole for the next one."""
    home = settings.paths
    with no_refresh(home):
        forgotten, record = Forgotten.record(home), ErasureLog.read(home)
        record.started_at = now()
        record.write(home)
        log.info("Erasing forgotten users: %s", f"{len(forgotten):,}")
        subjects = warehouses.find_subjects(home, forgotten)
        with publish_lock(home):
            remove_rebuildable(home)
            erase_releases_and_models(settings, subjects, bool(record.pending(forgotten)))
            eraser = RowEraser(subjects.forgotten, settings.ingest.columns)
            Journal.read(home).save(home)
        with locked(home.lock_file("inbox")):
            erase_inbox(home, eraser)
            erase_records(home, eraser)
            warehouses.erase_warehouses(home, eraser)
            ErasureLog(erased=sorted(forgotten.times), finished_at=now()).write(home)
    # A target that is down loses its old copies at its next export.
    exporting.export(settings)


@contextmanager
def no_refresh(home: Home) -> Iterator[None]:
    """Wait for `run`, and for the task that each of Airflow's workers is busy with."""
    with ExitStack() as locks:
        for path in [home.lock_file("refresh"), *sorted(home.state.glob("workers/*.lock"))]:
            locks.enter_context(locked(path))
        yield


def remove_rebuildable(home: Home) -> None:
    """With its plan gone, a refresh that is between two tasks cannot publish what it had read."""
    for path in [*home.own_entries("runs"), *home.own_entries("outputs")]:
        remove(path)
    # An ingest may be at work in its own folder, which is emptied along with the warehouse.
    for path in set(home.own_entries("scratch")) - {home.scratch / "ingest"}:
        remove(path)


def erase_releases_and_models(settings: Settings, subjects: Subjects, has_new_users: bool) -> None:
    home = settings.paths
    folders = releases.intact_releases(home)
    if Release.find_live(home):
        apply_closures(settings)
        folders = sorted({*folders, Release.live(home).folder})
    with home.temporary_folder() as scratch:
        eraser = releases.ReleaseEraser(folders, scratch, subjects)
        eraser.erase_texts()
        if subjects.words and not folders and home.warehouse.exists():
            subjects.words -= warehouses.others_words(home, subjects.forgotten)
        subjects.forgotten = subjects.forgotten.with_reviews(subjects.review_ids)
        Forgotten.record(home, [], subjects.forgotten)
        eraser.erase_the_rest()
        artifacts.erase_artifacts(home, subjects, has_new_users)
        # A report quotes reviews without naming their authors, so none of them can be trusted.
        for folder in [*home.studies.glob("*/"), *folders] if has_new_users else []:
            remove(folder / REPORT)
        eraser.commit()
    for release in map(Release, folders):
        add_report(release, settings)
        run = artifact_root(home) / release.manifest.mlflow_run_ids["refresh"] / "artifacts"
        if run.exists() and not release.manifest.variant_of:
            shutil.copy(release.folder / REPORT, run)


def erase_inbox(home: Home, eraser: RowEraser) -> None:
    kept = [path for name in (inbox.DONE, inbox.REFUSED) for path in (home.inbox / name).rglob("*")]
    files = [path for path in kept if path.is_file() and not path.is_symlink()]
    records.mask_files((path for path in files if path.match("reason*.txt")), eraser)
    unfinished = [path for path in files if path.match(".*.partial")]
    for path in unfinished + FileEraser(eraser, home).erase(set(files) - set(unfinished)):
        log.warning("Removing %s, which cannot be read, and so cannot be erased from.", path)
        remove(path)


def erase_records(home: Home, eraser: RowEraser) -> None:
    records.erase_data_docs(home, eraser)
    messages = set(home.state.glob("*.json")) - {*copies(home), *journal.copies(home)}
    records.mask_files(messages, eraser)
    records.erase_airflow(home, eraser)
