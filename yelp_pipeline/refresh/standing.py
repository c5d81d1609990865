"""Which champions can serve a refresh."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.registry.models import batches_digest, model_class, training_digest
from yelp_pipeline.registry.versions import Registry, Version
from yelp_pipeline.settings import Settings


@dataclass
class Standing:
    champions: dict[str, str] = field(default_factory=dict)
    margins: dict[str, float] = field(default_factory=dict)
    """How far each champion beat its baseline, where that still says what to expect."""
    retired: dict[str, str] = field(default_factory=dict)
    """Why each of the others cannot serve."""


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
        cannot = why_it_cannot(version, as_of)
        should_not = why_it_should_not(version, settings, batches)
        if cannot and name in pinned:
            raise PipelineError(
                f"The {name} champion was moved to version {number}, which {cannot}.",
                "Move the alias to another version, or run `yelp-pipeline resume` to retrain.",
            )
        if name not in pinned and (objection := cannot or should_not):
            standing.retired[name] = f"The {name} champion {objection}."
        else:
            standing.champions[name] = number
        origin = version.provenance
        if origin and not should_not and origin.as_of <= str(as_of):
            standing.margins[name] = origin.margin
    return standing


def why_it_cannot(version: Version, as_of: date) -> str | None:
    if version.provenance is None:
        return "was not registered by the pipeline"
    if version.provenance.features_version != model_class(version.name).features_version:
        return "has features that this code no longer computes"
    if version.provenance.as_of > str(as_of):
        return "has seen later data"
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
