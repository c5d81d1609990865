"""Which champions may serve a refresh, and why the others may not."""

from datetime import date
from typing import Any

from pydantic import BaseModel

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.registry.models import batches_digest, model_class, training_digest
from yelp_pipeline.registry.versions import Registry, Version
from yelp_pipeline.release.champions import repair_files
from yelp_pipeline.settings import Settings


class ChampionEligibility(BaseModel):
    """Each field is by the name of the model."""

    aliases: dict[str, str] = {}
    """The version that has the alias `champion`."""
    pinned: list[str] = []
    """The champions that a person chose."""
    loadable: list[str] = []
    """The champions that this code can load, and so compare with."""
    champions: dict[str, str] = {}
    """The champions that may serve this refresh."""
    retired: dict[str, str] = {}
    """Why each of the others may not."""
    margins: dict[str, float] = {}
    """How far each champion beat the baseline when it was trained."""


def check_champions(
    registry: Registry,
    aliases: dict[str, str],
    pinned: set[str],
    settings: Settings,
    as_of: date,
    batches: list[dict[str, Any]],
    declined_settings: dict[str, tuple[str, str]],
) -> ChampionEligibility:
    found = ChampionEligibility(aliases=aliases, pinned=sorted(pinned))
    for name, number in aliases.items():
        version = registry.version(name, number)
        if not (obstacle := why_not_loadable(version, registry, settings)):
            found.loadable.append(name)
        if provenance := version.provenance:
            found.margins[name] = provenance.margin
            obstacle = obstacle or ("has seen later data" if provenance.as_of > as_of else None)
        if obstacle and name in pinned:
            raise PipelineError(
                f"The {name} champion was moved to version {number}, which {obstacle}.",
                "Move the alias to another version, or run `yelp-pipeline resume` to retrain.",
            )
        objection = obstacle or why_outdated(
            version, settings, batches, declined_settings.get(name)
        )
        if objection and name not in pinned:
            found.retired[name] = f"The {name} champion {objection}."
        else:
            found.champions[name] = number
    return found


def why_not_loadable(version: Version, registry: Registry, settings: Settings) -> str | None:
    if version.provenance is None:
        return "was not registered by the pipeline"
    if version.provenance.features_version != model_class(version.name).features_version:
        return "has another `features_version` than this code"
    if not repair_files(registry, version, settings.paths):
        return "has lost its files"
    return None


def why_outdated(
    version: Version,
    settings: Settings,
    batches: list[dict[str, Any]],
    declined: tuple[str, str] | None,
) -> str | None:
    """A person who moves the alias to a version overrules these objections."""
    if provenance := version.provenance:
        wanted = training_digest(version.name, settings)
        # A person who rejected the model of these settings has chosen to keep this one.
        if provenance.settings_digest != wanted and declined != (version.number, wanted):
            return "was trained with other settings"
        if provenance.batches_digest != batches_digest(batches, provenance.last_batch):
            return "learned from a batch that is not in the warehouse"
    return None
