"""What is live, how old it is, and what is wrong. It reads a few small files and takes no lock."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.alerts import alert, recall
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

SHOWN = (
    "release_id",
    "as_of",
    "created_at",
    "synthetic",
    "inputs",
    "model_versions",
    "models",
    "tables",
    "drift",
    "later_scores",
)


def status(settings: Settings) -> dict[str, Any]:
    home = settings.paths
    live, journal = Release.find_live(home), Journal.read(home)
    success, failure = recall(home, "last_success"), recall(home, "last_failure")
    problems = list(staleness(settings))
    if not live:
        problems.append("Nothing is published. Run `yelp-pipeline run --source PATH`.")
    if failure and not (success and success["at"] > failure["at"]):
        problems.append(f"The last attempt failed in {failure['stage']}: {failure['cause']}")
    return {
        "healthy": not problems,
        "problems": problems,
        "live": live and describe(live),
        "held_since": journal.held_since,
        "blocked": journal.blocked,
        "last_success": success,
        "last_failure": failure,
        "releases": [release.id for release in Release.all(home)],
    }


def describe(release: Release) -> dict[str, Any]:
    return {name: release.manifest[name] for name in SHOWN} | {
        "path": str(release.folder),
        "age_hours": round(hours_since(release.manifest["created_at"]), 2),
        "batches": [batch["id"] for batch in release.manifest["batches"]],
    }


def staleness(settings: Settings) -> Iterator[str]:
    """Old reviews are not stale. A pipeline that has stopped looking, or publishing, is."""
    home, limits = settings.paths, settings.monitoring
    success, live, data = (
        recall(home, "last_success"),
        Release.find_live(home),
        warehouse.state(home),
    )
    if success and (hours := hours_since(success["at"])) > limits.stale_after_hours:
        yield f"Stale: the last successful refresh was {hours:.0f} hours ago."
    if data and not (live and live.manifest["inputs"]["data"] == data.digest):
        # Each new batch would restart the clock, so it runs from the oldest that is waiting.
        published = {batch["id"] for batch in live.manifest["batches"]} if live else set()
        waiting = [batch["time"] for batch in data.batches if batch["id"] not in published]
        hours = max(map(hours_since, [data.changed_at, *waiting]))
        if hours >= limits.unpublished_after_hours:
            yield f"Stale: data ingested {hours:.0f} hours ago is not published."


def alert_if_stale(settings: Settings) -> list[str]:
    problems = list(staleness(settings))
    if problems:
        alert(settings, "stale", " ".join(problems))
    return problems


def hours_since(moment: str | datetime) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(str(moment))).total_seconds() / 3600
