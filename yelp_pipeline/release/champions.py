"""Keeping the registry's champions in step with the live release.

A release holds a copy of each model that it serves, so whatever the registry loses is restored
from there.
"""

import logging

from yelp_pipeline.core.files import digest
from yelp_pipeline.core.home import Home
from yelp_pipeline.registry.models import MODELS, model_class
from yelp_pipeline.registry.records import Provenance
from yelp_pipeline.registry.versions import Registry, Version
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release

log = logging.getLogger(__name__)


def complete_switch(journal: Journal, home: Home, registry: Registry) -> None:
    """Carry out whatever the journal holds that is not yet done. Hold `publish_lock`."""
    journal.link(home)
    if not (live := journal.live(home)):
        return
    aliases = registry.aliases()
    for name in MODELS:
        version = find_version(registry, live, name)
        # A registry that never saw the release's run is a new one, or an older backup. In one that
        # did, a missing version was deleted by a person, and stays deleted.
        if not version and not registry.tracking.has_run(live.manifest.models[name].run_id):
            version, journal.moving[name] = restore_version(registry, live, name), None
        if name not in journal.moving:
            continue
        if not version:
            log.warning("The %s version of release %s is gone from MLflow.", name, live.id)
            journal.aliases.pop(name, None)
            continue
        if journal.moving[name] in (None, aliases.get(name)):
            registry.point_champion(name, version.number)
        journal.aliases[name] = version.number
    journal.moving, journal.registry_is_remote = {}, not registry.tracking.is_local
    journal.save(home)


def repair_files(registry: Registry, version: Version, home: Home) -> bool:
    """Restore a version's lost files from a release that serves it. Returns whether it has them."""
    if registry.has_files(version):
        return True
    for release in Release.all(home)[::-1]:
        if find_version(registry, release, version.name) == version and can_pack(
            release, version.name
        ):
            log.warning("Restoring the files of %s from release %s.", version, release.id)
            registry.upload(version.name, release.model_folder(version.name), version.run_id)
            return True
    return False


def find_version(registry: Registry, release: Release, name: str) -> Version | None:
    """The version that the release serves. In another registry its number may mean another one."""
    record, key = release.manifest.models[name], provenance_in(release, name).training_key
    # Without a recorded provenance, the number holds only in the registry that gave it.
    by_number = not record.provenance and registry.tracking.has_run(record.run_id)
    for version in registry.versions(name):
        if not (found := version.provenance):
            continue
        is_alike = version.number == record.version and found.trained_until == record.trained_until
        if found.training_key == key or (by_number and is_alike):
            return version
    return None


def restore_version(registry: Registry, release: Release, name: str) -> Version | None:
    if not can_pack(release, name):
        return None
    with registry.tracking.child_run(f"{name}, restored", parent=None) as run_id:
        folder, provenance = release.model_folder(name), provenance_in(release, name)
        version = registry.register(name, folder, run_id, provenance)
    reason = f"MLflow had lost it, so it was restored from release {release.id}."
    registry.annotate(version, reason, verdict="restored", reason=reason)
    log.warning("Registered %s. %s", version, reason)
    return version


def can_pack(release: Release, name: str) -> bool:
    return release.is_intact() and model_class(name).can_load(release.model_folder(name))


def provenance_in(release: Release, name: str) -> Provenance:
    """If the manifest does not record it, the inputs are unknown, so the model is retrained."""
    record = release.manifest.models[name]
    return record.provenance or Provenance(
        training_key=digest(record.run_id),
        features_version=1,
        as_of=release.manifest.as_of,
        trained_until=record.trained_until,
    )
