"""The folder that the scheduled ingest takes its deliveries from."""

import logging
import os
import shlex
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.erasure_log import ErasureLog
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.ingest.delivery import Delivery, signature
from yelp_pipeline.ingest.errors import NeedsAcceptance, Refused
from yelp_pipeline.ingest.forgotten_files import FileEraser
from yelp_pipeline.ingest.forgotten_rows import RowEraser
from yelp_pipeline.ingest.load import run_batch
from yelp_pipeline.ingest.report import Report
from yelp_pipeline.ingest.sources import is_system_file
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)

DONE, REFUSED = "done", "refused"
PARTIAL_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")


def take_inbox(settings: Settings, accept: bool = False) -> Report | None:
    """Ingest the inbox as one batch. Return None if it is empty or still changing.

    The files move to `done/`, or to `refused/` before the refusal is raised. After any other
    failure they stay for the next try.
    """
    home = settings.paths
    with locked(home.lock_file("inbox")):
        home.inbox.mkdir(exist_ok=True)
        paths = stable_files(home.inbox, settings.ingest.inbox_quiet_seconds)
        require_movable(home.inbox, paths)
        if not paths:
            return None
        delivery = Delivery(home, home.inbox, paths)
        try:
            report = run_batch(settings, delivery, replace=False, accept=accept)
        except Refused as refusal:
            delivery.require_unchanged()
            erase_forgotten(settings, paths.values())
            folder = move(home.inbox, paths, REFUSED)
            fix = f"{refusal.fix} The files are in {folder}."
            if isinstance(refusal, NeedsAcceptance):
                fix += f" {how_to_accept(home, folder)}"
            reason = folder / "reason.txt"
            while reason.exists():  # The delivery has a file of that name.
                reason = reason.with_stem(f"{reason.stem}_")
            reason.write_text(f"{refusal.cause} {fix}\n", encoding="utf-8")
            raise Refused(refusal.cause, fix) from refusal
        erase_forgotten(settings, paths.values())
        folder = move(home.inbox, paths, DONE)
        if report.withheld_rows:
            log.warning("Rows of repeated files were withheld. %s", how_to_accept(home, folder))
        return report


def erase_forgotten(settings: Settings, paths: Iterable[Path]) -> None:
    """The files are about to be kept. One that cannot be read is left for the next erasure."""
    home = settings.paths
    if forgotten := Forgotten.read(home):
        eraser = FileEraser(RowEraser(forgotten, settings.ingest.columns), home)
        if eraser.erase(paths):
            record = ErasureLog.read(home)
            record.unreadable_since = record.unreadable_since or now()
            record.write(home)


def require_movable(inbox: Path, paths: Mapping[str, Path]) -> None:
    """Fail before anything is loaded if a file could not be read, or moved away afterwards."""
    # A folder that cannot be listed hides its files, so it is looked for separately.
    needs = dict.fromkeys(filter(os.path.isdir, delivered(inbox)), os.R_OK | os.X_OK)
    for path in paths.values():
        needs |= {path: os.R_OK, path.parent: os.W_OK | os.X_OK}
    for path, mode in needs.items():
        is_hidden = is_system_file(path.relative_to(inbox).as_posix())
        if not is_hidden and not os.access(path, mode, effective_ids=True):
            command = shlex.join(["chown", "-R", str(os.geteuid()), str(inbox)])
            raise PipelineError(
                f"Nothing was taken, because this user may not read or empty {path}. Another user "
                "may have copied it, as `docker compose cp` does.",
                f"As root, run `{command}`. docs/deployment.md shows a copy that needs no repair.",
            )


def how_to_accept(home: Home, folder: Path) -> str:
    command = ["yelp-pipeline", "ingest", "--home", home.root, "--source", folder, "--accept"]
    return (
        "To accept them, trigger yelp_ingest with that folder as its source and Accept ticked, "
        f"or run: {shlex.join(map(str, command))}"
    )


def delivered(inbox: Path) -> list[Path]:
    tops = [top for top in inbox.iterdir() if top.name not in (DONE, REFUSED)]
    return [path for top in tops for path in (top, *top.rglob("*"))]


def pending_files(inbox: Path) -> dict[str, Path]:
    found = filter(os.path.isfile, delivered(inbox))
    return {path.relative_to(inbox).as_posix(): path for path in found}


def stable_files(inbox: Path, quiet_seconds: float) -> dict[str, Path]:
    """The files to ingest, or none if any file, even a hidden one, changes in the quiet time."""
    try:
        paths = pending_files(inbox)
        before = list(map(signature, paths.values()))
        newest = max((path.stat().st_ctime for path in paths.values()), default=0)
        time.sleep(min(max(newest + quiet_seconds - time.time(), 0), quiet_seconds))
        is_quiet = pending_files(inbox) == paths and before == list(map(signature, paths.values()))
    except FileNotFoundError:
        is_quiet = False
    if not is_quiet:
        log.info("The inbox is still changing, so it is left for the next run.")
        return {}
    # A download that stalled keeps its suffix, and must neither be taken nor hold up the rest.
    return {
        name: path
        for name, path in paths.items()
        if not is_system_file(name) and not name.lower().endswith(PARTIAL_SUFFIXES)
    }


def move(inbox: Path, names: Iterable[str], outcome: str) -> Path:
    folder = inbox / outcome / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (inbox / name).rename(folder / name)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # A folder that is not empty stays.
                (inbox / parent).rmdir()
    return folder
