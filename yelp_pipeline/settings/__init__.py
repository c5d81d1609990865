"""Typed settings. Arguments beat `YELP_PIPELINE_*` variables, which beat the TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from yelp_pipeline.core import resources
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.home import Home
from yelp_pipeline.settings.ingest import Ingest
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.settings.operations import Audit, Monitoring, Retention, Training
from yelp_pipeline.settings.restaurants import Restaurants
from yelp_pipeline.settings.schedule import Schedule
from yelp_pipeline.settings.scope import Scope

CONFIG_VARIABLE = "YELP_PIPELINE_CONFIG"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="YELP_PIPELINE_",
        env_nested_delimiter="__",
        extra="forbid",
        frozen=True,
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
    training: Training = Training()
    audit: Audit = Audit()
    retention: Retention = Retention()
    monitoring: Monitoring = Monitoring()
    schedule: Schedule = Schedule()

    @property
    def paths(self) -> Home:
        return Home(self.home)

    def apply_limits(self) -> None:
        resources.apply(self.threads, self.memory_gb, self.paths.scratch)


def load_settings(config: Path | None = None, **overrides: Any) -> Settings:
    """Settings from all three sources. A section is overridden with a dict; `None` is ignored."""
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
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        cause = f"Invalid settings: {'; '.join(faults)}."
        raise PipelineError(cause, "docs/settings.md lists them all.") from error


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
