"""What is live, how old it is, and what is wrong.

The quick check reads a few small files and compares the sizes of the others. The full check also
compares their checksums, and asks MLflow.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from yelp_pipeline.core.errors import DamagedRelease, PipelineError
from yelp_pipeline.core.home import Home
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.alerts import Kind, alert, read_event, resolve, save_event
from yelp_pipeline.monitoring.erasure import erasure_status
from yelp_pipeline.monitoring.outbox import Outbox
from yelp_pipeline.registry.local_store import champion_problems
from yelp_pipeline.registry.tracking import is_own_database, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.disk import disk_use, hours_between_releases
from yelp_pipeline.release.exclusions import Exclusions
from yelp_pipeline.release.export.targets import export_status
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release, kept_ids
from yelp_pipeline.settings import Settings

RUN_TO_REPAIR = "`yelp-pipeline run` repairs that."
SHOWN = {
    "release_id", "as_of", "created_at", "synthetic", "inputs", "model_versions", "models",
    "tables", "drift", "later_scores", "overruled",
}  # fmt: skip


def status(settings: Settings) -> dict[str, Any]:
    home = settings.paths
    journal, releases = Journal.read(home), [release.id for release in Release.all(home)]
    live = Release.find_linked(home)
    success, failure = read_event(home, "last_success"), read_event(home, "last_failure")
    problems = [*damage(settings, journal), *staleness(settings, journal)]
    if failure and is_unresolved(failure, success):
        stage = f"The last attempt failed in {failure['stage']}: "
        problems.append(("" if failure["kind"] == "not_live" else stage) + failure["cause"])
    check = read_event(home, "last_check")
    if check and is_unresolved(check, success) and check["release_id"] == (live and live.id):
        problems += [each for each in check["problems"] if each not in problems]
    exports = export_status(settings, live)
    problems += [each["problem"] for each in exports if each["problem"]]
    erasure = erasure_status(settings)
    problems += filter(None, [erasure["problem"]])
    return {
        "healthy": not problems,
        "problems": problems,
        "unreadable_releases": sorted(set(kept_ids(home)) - set(releases)),
        "live": live and describe(live),
        "held_since": journal.held_since,
        "blocked": journal.blocked,
        "erasure": erasure,
        "last_success": success,
        "last_failure": failure,
        "releases": releases,
        "disk": disk_use(home),
        "exports": exports,
        "unsent_alerts": len(Outbox.read(home).unsent),
    }


def is_unresolved(event: dict[str, Any], success: dict[str, Any] | None) -> bool:
    """Whether no refresh has succeeded since the event."""
    return not success or success["at"] <= event["at"]


def damage(settings: Settings, journal: Journal, quick: bool = True) -> Iterator[str]:
    """What is wrong with the live release's files, with what it lists, and with the champions."""
    home = settings.paths
    try:
        if not (live := Release.find_live(home)):
            yield "Nothing is published. Run `yelp-pipeline run --source PATH`."
            return
        live.require_intact(quick)
    except DamagedRelease as error:
        yield str(error)
        return
    wanted = Exclusions.required(live, journal, home)
    if listed := {*wanted.blocked, *wanted.closed} - set(live.excluded):
        yield f"{len(listed):,} closed or blocked restaurants are still served. {RUN_TO_REPAIR}"
    applied = Exclusions.applied(live)
    is_late = (wanted.deleted, wanted.excluded_rows.users) != (
        applied.deleted,
        applied.excluded_rows.users,
    )
    # Where deliveries are gathered, the others wait for a release, which `staleness` watches.
    may_wait = hours_between_releases(live, settings.retention) > 0
    if is_late or (wanted.excluded_rows != applied.excluded_rows and not may_wait):
        yield f"The lists do not follow a deletion, a dismissal or a `forget` yet. {RUN_TO_REPAIR}"
    if not home.warehouse.exists():
        yield f"The warehouse {home.warehouse} is missing. Restore it, or ingest the data again."
    if is_own_database(home) and not journal.registry_is_remote:
        found = champion_problems(home)
        yield from (f"{problem} {RUN_TO_REPAIR}" for problem in found)
        if found:
            return
    if not quick:
        yield from registry_damage(home)


def registry_damage(home: Home) -> Iterator[str]:
    try:
        with tracking(home) as store:
            registry = Registry(store)
            if not (aliases := registry.aliases()):
                yield f"MLflow has no champions. {RUN_TO_REPAIR}"
            for version in map(registry.version, aliases, aliases.values()):
                if version.provenance and not registry.has_files(version):
                    yield f"The files of the champion, {version}, are damaged. {RUN_TO_REPAIR}"
    except PipelineError as error:
        yield str(error)


def check_everything(settings: Settings) -> list[str]:
    """Run the full check, alert on what it finds, and keep that for `status` to report."""
    home, journal = settings.paths, Journal.read(settings.paths)
    stale, damaged = list(staleness(settings, journal)), []
    # A home that has never published anything is waiting for data, which is no cause for alarm.
    if journal.history:
        damaged = list(damage(settings, journal, quick=False))
        save_event(home, "last_check", release_id=journal.history[-1], problems=damaged)
    found: dict[Kind, list[str]] = {"stale": stale, "damaged": damaged}
    for kind, problems in found.items():
        if problems:
            alert(settings, kind, " ".join(problems))
        else:
            resolve(settings, kind)
    return [*damaged, *stale, *alert_on_exports(settings)]


def alert_on_exports(settings: Settings) -> list[str]:
    """Alert on each target that lacks the live release. Returns those problems."""
    home = settings.paths
    exports = export_status(settings, Release.find_linked(home))
    problems = {each["location"]: each["problem"] for each in exports if each["problem"]}
    for location, problem in problems.items():
        alert(settings, "export_failed", problem, subject=location)
    return list(problems.values())


def describe(release: Release) -> dict[str, Any]:
    return release.manifest.model_dump(mode="json", include=SHOWN) | {
        "path": str(release.folder),
        "age_hours": round(hours_since(release.manifest.created_at), 2),
        "batches": release.manifest.batch_ids,
    }


def staleness(settings: Settings, journal: Journal) -> Iterator[str]:
    """Whether refreshes have stopped, or data waits unpublished. Old reviews are not stale."""
    home, limits = settings.paths, settings.monitoring
    success, live = read_event(home, "last_success"), journal.live(home)
    checked_at = success["at"] if success else live and live.manifest.created_at
    if checked_at and (hours := hours_since(checked_at)) > limits.stale_after_hours:
        yield f"Stale: the last successful refresh was {hours:.0f} hours ago."
    data = warehouse.state(home)
    if data and not (live and live.manifest.inputs.data == data.digest):
        # Each new batch would restart the clock, so it runs from the oldest that is waiting.
        published = live.manifest.batch_ids if live else []
        waiting = [batch["time"] for batch in data.batches if batch["id"] not in published]
        hours = max(map(hours_since, [data.changed_at, *waiting]))
        gathering = hours_between_releases(live, settings.retention) if live else 0
        # Where the record of the last refreshes is lost, one may have failed, so there is no grace.
        if hours >= limits.unpublished_after_hours + gathering or (live and not success):
            yield f"Stale: data ingested {hours:.0f} hours ago is not published."


def hours_since(moment: str | datetime) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(str(moment))).total_seconds() / 3600
