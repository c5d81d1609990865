"""The disk that a home uses, what a refresh will add to it, and how often one may."""

import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from yelp_pipeline.core.checksums import read_checksums
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.operations import Retention

GB = 1e9
SEGMENTS = "lookup/snapshot/texts", "lookup/tokens/"
# Measured on generated data of the official shape, for what a refresh writes after its snapshot.
BYTES_PER_REVIEW, BYTES_PER_LISTED_ROW, BYTES_PER_USER, TOKEN_BYTES_PER_TEXT_BYTE = 250, 60, 400, 2
# A shorter wait would gather nothing, since the inbox is read no more often by default.
MIN_WAIT_HOURS = 0.25


def disk_use(home: Home) -> dict[str, float]:
    """The GB in the home, counting a file with several names once, and the GB that are free."""
    sizes = {}
    for folder, _, names in os.walk(home.root):
        for name in names:
            with suppress(FileNotFoundError):
                found = os.lstat(f"{folder}/{name}")
                sizes[found.st_ino] = found.st_size
    free = shutil.disk_usage(home.root).free if sizes else 0
    return {"used_gb": round(sum(sizes.values()) / GB, 3), "free_gb": round(free / GB, 3)}


def require_room(home: Home, snapshot: Path, live: Release | None, list_size: int) -> None:
    """Refuse a refresh that the disk cannot hold, before any of its steps runs."""
    counts = read_json(snapshot / "snapshot.json")
    shared = {path.name for path in live.lookup("tokens").iterdir()} if live else set()
    texts = sum(path.stat().st_size for path in snapshot.glob("texts/*") if path.stem not in shared)
    needed = counts["reviews"] * BYTES_PER_REVIEW + texts * TOKEN_BYTES_PER_TEXT_BYTE
    needed += counts["users"] * (BYTES_PER_USER + list_size * BYTES_PER_LISTED_ROW)
    if needed > (free := shutil.disk_usage(home.root).free):
        raise PipelineError(
            f"The refresh needs about {needed / GB:.3g} GB of disk, and {free / GB:.3g} are free.",
            f"Nothing was started. Make room for {home.root}, or lower the `retention` settings.",
        )


def gathering_until(settings: Settings) -> datetime | None:
    """When the next scheduled refresh may start, if deliveries must wait for that."""
    if not (live := Release.find_linked(settings.paths)):
        return None
    wait = timedelta(hours=hours_between_releases(live, settings.retention))
    due = datetime.fromisoformat(live.manifest.created_at) + wait
    return due if wait and due > datetime.now(UTC) else None


def hours_between_releases(release: Release, retention: Retention) -> float:
    """The wait at which the releases of one grace period add no more than `retention.grace_gb`."""
    files = (read_checksums(release.folder) or {}).items()
    unshared = sum(size for name, (size, _) in files if not name.startswith(SEGMENTS))
    hours = retention.grace_hours * min(unshared / GB / retention.grace_gb, 1)
    return hours if hours >= MIN_WAIT_HOURS else 0
