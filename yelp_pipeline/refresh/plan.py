"""What a refresh was asked for, and everything decided before its first step."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.refresh.eligibility import ChampionEligibility
from yelp_pipeline.release.manifest import Drift, InputDigests
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

# The settings that change what is published. The others belong to the process that runs a step.
RELEASE_SETTINGS = {"scope", "restaurants", "lists", "training", "audit"}
RELEASE_SETTINGS |= {"sentiment", "quality", "rating", "ranker", "recommenders"}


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
    user: str | None = None
    """Who triggered that run, if a person did."""


class Plan(BaseModel):
    """Steps read nothing else that can change, so they can run on any worker at any time."""

    id: str
    """Also the id of the release that it builds."""
    request: Request
    settings: Settings
    planned_at: str
    as_of: date
    inputs: InputDigests
    batches: list[dict[str, Any]]
    synthetic: bool
    snapshot_key: str
    shards: int
    trained_until: date
    retrain_reason: str | None
    retrained_as_of: date
    eligibility: ChampionEligibility = ChampionEligibility()
    blocked: list[str] = []
    previous: str | None = None
    """The release that was live, unless it was damaged."""
    on_request_reason: str | None = None
    """Why the release goes live only with `--go-live`, if that is so."""
    is_backfill: bool = False
    drift: Drift = Drift()
    tracking_run: str = ""
    """The refresh's run in MLflow. A study has none, and its models are not registered."""
    tracking_experiment: str = ""

    @property
    def home(self) -> Home:
        return self.settings.paths

    @property
    def folder(self) -> Path:
        return self.home.runs / self.id

    def previous_release(self) -> Release | None:
        return Release.find(self.home, self.previous)

    def recorded_params(self) -> dict[str, Any]:
        """The parameters that each of the refresh's MLflow runs records."""
        settings = self.settings.model_dump(mode="json", include=RELEASE_SETTINGS)
        return {"as_of": self.as_of, "digest": dict(self.inputs), "settings": settings}

    def end(self) -> None:
        """Say that no process is working on it, so that its outputs may be removed."""
        (self.folder / "ended").touch()

    def save(self) -> None:
        (self.folder / "ended").unlink(missing_ok=True)
        write_json(self.folder / "plan.json", self)

    @classmethod
    def load(cls, settings: Settings, plan_id: str) -> Self:
        """The plan, with this process's own home, limits and webhook."""
        if plan := cls.find(settings, plan_id):
            return plan
        raise PipelineError(f"The plan of run {plan_id} is no longer kept.", "Start a new run.")

    @classmethod
    def find(cls, settings: Settings, plan_id: str) -> Self | None:
        stored = read_record(settings.paths.runs / plan_id / "plan.json")
        try:
            plan = cls.model_validate(stored)
        except ValidationError:
            return None
        planned = {name: getattr(plan.settings, name) for name in RELEASE_SETTINGS}
        plan.settings = settings.model_copy(update=planned)
        return plan
