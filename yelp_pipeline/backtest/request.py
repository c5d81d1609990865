"""What a backtest compares, and on which windows. Both are checked before anything is trained."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.refresh.plan import RELEASE_SETTINGS
from yelp_pipeline.settings import Settings, load_settings

if TYPE_CHECKING:
    from yelp_pipeline.snapshot.tables import Snapshot

Variants = Mapping[str, Settings]
"""Settings by their label in the table. The others are compared with the first."""


@dataclass(frozen=True)
class Window:
    as_of: date
    """The lists are made as of this day, and scored on the reviews from it on."""
    until: date
    """Exclusive."""


def read_variants(
    settings: Settings, recommenders: Sequence[str] = (), files: Sequence[Path] = ()
) -> Variants:
    """Each recommender under these settings, and then under each file's.

    Without `recommenders`, each of the settings names its own.
    """
    sources = {"": settings}
    for file in files:
        is_ambiguous = [each.name for each in files].count(file.name) > 1
        sources[f" ({file if is_ambiguous else file.name})"] = _read_file(settings, file)
    return {
        f"{name}{suffix}": source.with_recommender(name)
        for suffix, source in sources.items()
        for name in recommenders or [source.lists.recommender]
    }


def _read_file(settings: Settings, file: Path) -> Settings:
    """The home and the limits stay those of `settings`."""
    read = load_settings(file)
    other = settings.model_copy(update={name: getattr(read, name) for name in RELEASE_SETTINGS})
    if other.scope != settings.scope:
        raise PipelineError(
            f"{file} has another scope, so its lists cannot be scored on the same users.",
            "Give both files the same [scope], or evaluate each by itself.",
        )
    if other.model_dump() == settings.model_dump():
        raise PipelineError(
            f"{file} changes no setting of the models or the lists.",
            "Change one. A YELP_PIPELINE_* variable overrides both files.",
        )
    return other


def rolling_windows(dates: Iterable[date], whole: "Snapshot") -> list[Window]:
    """Each window ends where the next begins, and the last at the snapshot's as-of date."""
    days = sorted(set(dates))
    if days[-1] >= whole.as_of:
        raise PipelineError(
            f"There is nothing to score the lists of {days[-1]} on: the reviews that count are "
            f"those before {whole.as_of}.",
            "Choose an earlier as-of date.",
        )
    windows = [Window(*pair) for pair in pairwise([*days, whole.as_of])]
    for window in windows:
        if not len(whole.in_scope_between(window.as_of, window.until)):
            cause = f"No review in scope is dated from {window.as_of} up to {window.until}."
            raise PipelineError(cause, "Choose dates within the data, and further apart.")
    return windows
