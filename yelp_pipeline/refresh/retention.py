"""Removing what is no longer needed, so that disk use stays bounded."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from yelp_pipeline.core.files import remove
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.status import hours_since
from yelp_pipeline.refresh.graph import output_folders
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.reader import Release, kept_ids
from yelp_pipeline.settings import Settings

# A run that has not published after this long is assumed to have died, unless it is the newest.
RUNNING_HOURS = 24
REFUSED_REPORT_HOURS = 30 * 24


def planning_lock(home: Home) -> AbstractContextManager[None]:
    """It keeps retention from removing a new snapshot before a saved plan names it."""
    return locked(home.lock_file("planning"))


def prune(settings: Settings) -> None:
    with planning_lock(settings.paths), publish_lock(settings.paths):
        prune_releases(settings)
        prune_versions(settings)
        prune_outputs(settings)
    prune_batch_reports(settings.paths)


def prune_releases(settings: Settings) -> None:
    home, limits = settings.paths, settings.retention
    journal, releases = Journal.read(home), Release.all(home)
    # Backfills and blocks make releases too, and must not crowd out those that a rollback needs.
    kept = {
        *journal.history[-limits.releases :],
        *(each.id for each in releases[-limits.releases :]),
    }
    created = {release.id: release.manifest.created_at for release in releases}
    for release_id in kept_ids(home):
        folder = home.releases / release_id
        # Only the folder's own time tells the age of a release whose manifest is damaged.
        idle_since = journal.replaced_at.get(release_id, created.get(release_id))
        idle_hours = hours_since(idle_since) if idle_since else age_hours(folder)
        if release_id in kept or idle_hours < limits.grace_hours:
            kept.add(release_id)
        else:
            # Renaming first means that no half-removed folder ever passes for a release.
            folder.rename(folder.with_name(f".{release_id}"))
    for folder in home.own_entries("releases"):
        if folder.name.startswith("."):
            remove(folder)
    journal.history = [each for each in journal.history if each in kept]
    journal.replaced_at = {each: at for each, at in journal.replaced_at.items() if each in kept}
    journal.write(home)


def prune_versions(settings: Settings) -> None:
    served = [release.manifest.model_versions for release in Release.all(settings.paths)]
    served += [plan.eligibility.champions for plan in needed_plans(settings)]
    with tracking(settings.paths) as store:
        registry = Registry(store)
        for name in MODELS:
            needed = {versions.get(name) for versions in served}
            for version in registry.versions(name)[: -settings.retention.model_versions]:
                if version.provenance and version.number not in needed:
                    registry.delete(version)


def prune_outputs(settings: Settings) -> None:
    """Keep the snapshots and step outputs of the newest run, and of any that may be running."""
    home, plans = settings.paths, needed_plans(settings)
    needed = [folder.name for plan in plans for folder in output_folders(plan).values()]
    for path in home.own_entries("outputs"):
        # An output's lock file and its unfinished attempts have its name within theirs.
        is_new_variant = "variant-" in path.name and age_hours(path) < RUNNING_HOURS
        if not is_new_variant and not any(name in path.name for name in needed):
            remove(path)
    recorded = {plan.id for plan in plans} | {release.id for release in Release.all(home)}
    for path in [*home.own_entries("runs"), *home.own_entries("scratch")]:
        if path.name not in recorded and age_hours(path) > RUNNING_HOURS:
            remove(path)


def prune_batch_reports(home: Home) -> None:
    """A batch in force keeps its Data Docs. Those of refused and undone ones go after a while."""
    data = warehouse.state(home)
    in_force = {Path(batch["validation"]) for batch in data.batches} if data else set()
    for path in set(home.own_entries("validation")) - in_force:
        if age_hours(path) > REFUSED_REPORT_HOURS:
            remove(path)


def needed_plans(settings: Settings) -> list[Plan]:
    files = (folder / "plan.json" for folder in settings.paths.own_entries("runs"))
    paths = sorted(filter(Path.exists, files), key=age_hours)
    running = [
        path
        for path in paths[1:]
        if age_hours(path) < RUNNING_HOURS and not path.with_name("ended").exists()
    ]
    plans = (Plan.find(settings, path.parent.name) for path in [*paths[:1], *running])
    return list(filter(None, plans))


def age_hours(path: Path) -> float:
    return (time.time() - path.lstat().st_mtime) / 3600
