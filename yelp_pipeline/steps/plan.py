"""What a refresh was asked for, and everything decided before its first step."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.settings import Settings

# The settings that change what is published. The others belong to the process that runs a step.
SHAPING_SETTINGS = {"scope", "restaurants", "lists", "training", "audit"}


@dataclass(frozen=True)
class Request:
    as_of: date | None = None
    """Exclusive. By default, and at the latest, the day after the newest review."""
    retrain: bool | None = None
    """True to retrain now, False only where there is no champion, None when it is due."""
    go_live: bool = False
    """Serve a backfill, another scope or recommender, or models that wait for a person."""
    accept: bool = False
    """Go on although the data looks suspect, or the lists differ greatly from the live ones."""
    dag_run_id: str | None = None


class Plan(BaseModel):
    """Steps learn of the outside world from this alone, so they can run on any worker."""

    id: str
    """Also the id of the release that it builds."""
    request: Request
    settings: Settings
    planned_at: str
    as_of: date
    inputs: dict[str, str]
    """Digests of the data, the settings and the code."""
    batches: list[dict[str, Any]]
    synthetic: bool
    snapshot_key: str
    shards: int
    trained_until: date
    retrain_reason: str | None
    retrained_as_of: date
    aliases: dict[str, str] = {}
    champions: dict[str, str] = {}
    """The versions that can serve this refresh."""
    loadable: list[str] = []
    """The models whose champion this code can load, whether or not it may serve."""
    retired: dict[str, str] = {}
    """Why each of the other champions cannot."""
    earlier_margins: dict[str, float] = {}
    pinned: list[str] = []
    blocked: list[str] = []
    previous: str | None = None
    """The release that was live, unless it was damaged."""
    aside_reason: str | None = None
    """Why the release goes live only on request."""
    is_backfill: bool = False
    drift: dict[str, Any] = {}
    tracking_run: str | None = None
    """None for a study, whose models are not registered."""
    tracking_experiment: str | None = None

    @property
    def home(self) -> Home:
        return self.settings.paths

    @property
    def folder(self) -> Path:
        return self.home.runs / self.id

    def recorded_params(self) -> dict[str, Any]:
        """What MLflow's runs say of their origin."""
        settings = self.settings.model_dump(mode="json", include=SHAPING_SETTINGS)
        return {"as_of": self.as_of, "digest": self.inputs, "settings": settings}

    def end(self) -> None:
        """Say that no process is working on it, so that its outputs may be removed."""
        (self.folder / "ended").touch()

    def save(self) -> None:
        (self.folder / "ended").unlink(missing_ok=True)
        write_json(self.folder / "plan.json", self.model_dump(mode="json"))

    @classmethod
    def load(cls, settings: Settings, plan_id: str) -> Self:
        """The plan, with this process's own home, limits and webhook."""
        if plan := cls.find(settings, plan_id):
            return plan
        raise PipelineError(f"The plan of run {plan_id} is no longer kept.", "Start a new run.")

    @classmethod
    def find(cls, settings: Settings, plan_id: str) -> Self | None:
        if not (stored := read_record(settings.paths.runs / plan_id / "plan.json")):
            return None
        shaping = {
            name: type(getattr(settings, name))(**stored["settings"][name])
            for name in SHAPING_SETTINGS
        }
        return cls.model_validate(stored | {"settings": settings.model_copy(update=shaping)})
