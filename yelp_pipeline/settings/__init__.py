"""Typed settings. Arguments beat `YELP_PIPELINE_*` variables, which beat the TOML file."""

import logging
import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveFloat, PositiveInt, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from yelp_pipeline.core import resources
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.home import Home
from yelp_pipeline.settings.export import Export
from yelp_pipeline.settings.hyperparameters import (
    QualitySettings,
    RankerSettings,
    RatingSettings,
    SentimentSettings,
)
from yelp_pipeline.settings.ingest import Ingest
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.settings.operations import Audit, Monitoring, Retention, Training
from yelp_pipeline.settings.recommenders import BASELINE, RECOMMENDERS, Name, OutsideRecommender
from yelp_pipeline.settings.restaurants import Restaurants
from yelp_pipeline.settings.schedule import Schedule
from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.settings.section import Section
from yelp_pipeline.settings.serve import Serve

log = logging.getLogger(__name__)

PREFIX = "YELP_PIPELINE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
TRACEBACK_VARIABLE = f"{PREFIX}TRACEBACK"
# A name that is this much like a setting's, by difflib's ratio, is taken for a misspelling of it.
MISSPELLING_RATIO = 0.75


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
        # A value that is refused may hold a password.
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
    )

    home: Path = Path("var")
    """The folder that holds the warehouse, the models and the releases."""
    threads: PositiveInt | None = None
    """Threads to use; by default every core that the process is allowed."""
    memory_gb: PositiveFloat | None = None
    """Memory to plan for; by default 8, or less on a smaller machine or container."""
    shard_users: PositiveInt = 500_000
    """Users per shard of the lists."""
    max_shards: PositiveInt = 32
    """The most shards, and so mapped Airflow tasks, that a refresh uses."""

    scope: Scope = Scope()
    ingest: Ingest = Ingest()
    restaurants: Restaurants = Restaurants()
    lists: Lists = Lists()
    recommenders: dict[Name, OutsideRecommender] = {}
    """Recommenders from outside the package, by the name that `lists.recommender` gives them."""
    sentiment: SentimentSettings = SentimentSettings()
    quality: QualitySettings = QualitySettings()
    rating: RatingSettings = RatingSettings()
    ranker: RankerSettings = RankerSettings()
    training: Training = Training()
    audit: Audit = Audit()
    retention: Retention = Retention()
    export: Export = Export()
    monitoring: Monitoring = Monitoring()
    schedule: Schedule = Schedule()
    serve: Serve = Serve()

    @property
    def paths(self) -> Home:
        return Home(self.home)

    @property
    def recommender_names(self) -> list[str]:
        """What a form may offer. Import paths come from the settings alone."""
        return [*RECOMMENDERS, *self.recommenders]

    @property
    def outside_recommender(self) -> OutsideRecommender | None:
        """The chosen recommender, unless it is one of ours."""
        return self.recommenders.get(self.lists.recommender)

    def with_recommender(self, name: str) -> Self:
        if name not in self.recommender_names:
            fix = f"Choose one of {', '.join(self.recommender_names)}, or add it to `recommenders`."
            raise PipelineError(f"The settings name no recommender {name!r}.", fix)
        lists = self.lists.model_copy(update={"recommender": name})
        return self.model_copy(update={"lists": lists})

    @model_validator(mode="after")
    def names_a_recommender(self) -> Self:
        if taken := sorted({*RECOMMENDERS, BASELINE} & set(self.recommenders)):
            raise ValueError(f"recommenders.{taken[0]}: that name is built in, so choose another")
        if (chosen := self.lists.recommender) not in self.recommender_names:
            known = ", ".join(self.recommender_names)
            raise ValueError(f"lists.recommender: {chosen!r} is not one of {known}")
        return self

    def __hash__(self) -> int:
        """Pydantic's own hash fails on the dict of recommenders."""
        return hash(self.home)

    def apply_limits(self) -> None:
        resources.apply(self.threads, self.memory_gb, self.paths.scratch)


def load_settings(config: Path | None = None, **overrides: Any) -> Settings:
    """Settings from all three sources. A section is overridden with a dict; `None` is ignored."""
    check_variables()
    path = config or os.environ.get(CONFIG_VARIABLE)
    try:
        from_file = tomllib.loads(Path(path).read_text(encoding="utf-8-sig")) if path else {}
        return Settings(**_merge(_merge(from_file, EnvSettingsSource(Settings)()), overrides))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        cause = f"Cannot read the settings file {path}: {error}."
        raise PipelineError(cause, "Name a TOML file saved as UTF-8.") from error
    except SettingsError as error:
        fix = 'Write a list in a variable as JSON, such as ["NV", "AZ"].'
        raise PipelineError(f"Invalid settings: {error}.", fix) from error
    except ValidationError as error:
        cause = f"Invalid settings: {'; '.join(map(_describe, error.errors()))}."
        raise PipelineError(cause, "docs/settings.md lists them all.") from error


def check_variables() -> None:
    """Refuse a misspelt variable. One that resembles no setting may be another program's."""
    known = [name.removeprefix(PREFIX) for name in (CONFIG_VARIABLE, TRACEBACK_VARIABLE)]
    for name, field in Settings.model_fields.items():
        inner = type(field.default).model_fields if isinstance(field.default, Section) else ()
        known += [name.upper(), *(f"{name}__{each}".upper() for each in inner)]
    for variable in os.environ:
        name = variable.upper().removeprefix(PREFIX)
        if variable.upper().startswith(PREFIX) and name not in known:
            # A name without its section, such as REQUIRE_APPROVAL, is a misspelling too.
            close = [each for each in known if each.endswith(f"__{name}")]
            close = close or get_close_matches(name, known, 1, MISSPELLING_RATIO)
            [nearest, *_] = close or get_close_matches(name, known, 1, 0)
            cause, fix = f"{variable} names no setting.", f"The nearest is {PREFIX}{nearest}."
            if close or "__" in name:
                raise PipelineError(cause, fix)
            log.warning("%s It is ignored. %s", cause, fix)


def _describe(fault: Any) -> str:
    """A fault of several settings together has no place, and names them itself."""
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {fault['msg']}" if place else fault["msg"].removeprefix("Value error, ")


def _merge(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in over.items():
        if isinstance(value, dict):
            # A section that is no table stays, for validation to name.
            below = base.get(name, {})
            merged[name] = _merge(below, value) if isinstance(below, dict) else below
        elif value is not None:
            merged[name] = value
    return merged
