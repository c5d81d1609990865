"""Which champions can serve a refresh."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.registry.models import batches_digest, model_class, training_digest
from yelp_pipeline.registry.versions import Registry, Version
from yelp_pipeline.release.champions import repair_files
from yelp_pipeline.settings import Settings


@dataclass
class Standing:
    champions: dict[str, str] = field(default_factory=dict)
    margins: dict[str, float] = field(default_factory=dict)
    """How far each champion beat its baseline when it was trained."""
    loadable: list[str] = field(default_factory=list)
    retired: dict[str, str] = field(default_factory=dict)
    """Why each champion that is not among `champions` cannot serve."""


def read_standing(
    registry: Registry,
    aliases: dict[str, str],
    pinned: set[str],
    settings: Settings,
    as_of: date,
    batches: list[dict[str, Any]],
) -> Standing:
    standing = Standing()
    for name, number in aliases.items():
        version = registry.version(name, number)
        cannot = why_it_cannot_load(version, registry, settings)
        if not cannot:
            standing.loadable.append(name)
        if origin := version.provenance:
            standing.margins[name] = origin.margin
            cannot = cannot or ("has seen later data" if origin.as_of > str(as_of) else None)
        if cannot and name in pinned:
            raise PipelineError(
                f"The {name} champion was moved to version {number}, which {cannot}.",
                "Move the alias to another version, or run `yelp-pipeline resume` to retrain.",
            )
        objection = cannot or why_it_should_not(version, settings, batches)
        if objection and name not in pinned:
            standing.retired[name] = f"The {name} champion {objection}."
        else:
            standing.champions[name] = number
    return standing


def why_it_cannot_load(version: Version, registry: Registry, settings: Settings) -> str | None:
    if version.provenance is None:
        return "was not registered by the pipeline"
    if version.provenance.features_version != model_class(version.name).features_version:
        return "has features that this code no longer computes"
    if not repair_files(registry, version, settings.paths):
        return "has lost its files"
    return None


def why_it_should_not(
    version: Version, settings: Settings, batches: list[dict[str, Any]]
) -> str | None:
    """Objections that a person's choice overrules."""
    if origin := version.provenance:
        if origin.settings_digest != training_digest(version.name, settings):
            return "was trained with other settings"
        if origin.batches_digest != batches_digest(batches, origin.last_batch):
            return "learned from a batch that is not in the warehouse"
    return None
