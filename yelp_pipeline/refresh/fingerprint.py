"""What a refresh is built from: the data, the settings and the code."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import PACKAGE, checksum, digest
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.outputs import build_once
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.refresh.graph import SNAPSHOT
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.models import MODELS, training_digest
from yelp_pipeline.registry.packing import library_versions
from yelp_pipeline.release.manifest import InputDigests
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import RULES

if TYPE_CHECKING:
    from yelp_pipeline.snapshot.tables import Snapshot

# On thin data the held-out window grows to this many reviews, but never past this share of them.
MIN_HOLDOUT_REVIEWS = 300
MAX_HOLDOUT_SHARE = 0.3


@dataclass
class InputFingerprint:
    """The digests that identify a refresh, with the open warehouse that they were taken from."""

    settings: Settings
    connection: sql.Connection
    data: warehouse.State
    as_of: date
    end: date
    """The latest as-of date that there can be: the day after the newest review."""

    @classmethod
    def of(cls, settings: Settings, connection: sql.Connection, as_of: date | None) -> Self:
        if settings.outside_recommender:
            from yelp_pipeline.recommend.recommenders.loading import chosen_class

            chosen_class(settings)  # A wrong import path fails now, and not after the training.
        data = warehouse.state(settings.paths)
        assert data and data.newest_review, "an empty warehouse does not open for reading"
        end = data.newest_review + timedelta(days=1)
        end = min(end, settings.scope.until or end)
        return cls(settings, connection, data, min(as_of or end, end), end)

    @property
    def digests(self) -> InputDigests:
        settings = (
            [training_digest(name, self.settings) for name in MODELS],
            self.settings.lists.model_dump(include=RULES),
        )
        return InputDigests(data=self.data.digest, settings=digest(settings), code=code_digest())

    @property
    def batch_ids(self) -> list[int]:
        return [batch["id"] for batch in self.data.batches]

    @property
    def snapshot_key(self) -> str:
        data = self.data.digest, self.batch_ids, sorted(self.forgotten.times)
        return digest(data, self.settings.scope, self.as_of, code_digest())

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten.read(self.settings.paths)

    def build_snapshot(self, earlier: Path | None = None) -> "Snapshot":
        """`earlier` is an intact snapshot to share texts with."""
        from yelp_pipeline.snapshot.build import build_snapshot
        from yelp_pipeline.snapshot.tables import Snapshot

        folder = self.settings.paths.outputs / f"{SNAPSHOT}-{self.snapshot_key}"
        build = partial(build_snapshot, self.connection, self.settings.scope, self.as_of)
        build_once(folder, partial(build, earlier=earlier, forgotten=self.forgotten))
        snapshot = Snapshot(folder)
        if not snapshot.connect().sql("FROM restaurants WHERE is_open LIMIT 1").fetchall():
            raise PipelineError(
                "Every restaurant in scope is closed, so there is nothing to recommend.",
                "Reopen some, or undo the batch that closed them with `ingest --undo BATCH`.",
            )
        return snapshot

    def plan(self, snapshot: "Snapshot", **decided: Any) -> Plan:
        settings = self.settings
        return Plan(
            settings=settings,
            planned_at=now(),
            as_of=self.as_of,
            inputs=self.digests,
            batches=self.data.batches,
            synthetic=self.data.synthetic,
            snapshot_key=self.snapshot_key,
            shards=min(math.ceil(snapshot.user_count / settings.shard_users), settings.max_shards),
            trained_until=end_of_training(snapshot, settings.training.holdout_days),
            **decided,
        )


def end_of_training(snapshot: "Snapshot", holdout_days: int) -> date:
    """The first day of the held-out window."""
    query = """SELECT max(date)::DATE + 1, list_min(max(date, ?))::DATE,
        quantile_disc(date, ?)::DATE FROM reviews WHERE in_scope"""
    values = MIN_HOLDOUT_REVIEWS, 1 - MAX_HOLDOUT_SHARE
    [(latest, wanted, earliest)] = snapshot.connect().execute(query, values).fetchall()
    until: date = max(min(latest - timedelta(days=holdout_days), wanted), earliest)
    return until


@cache
def code_digest() -> str:
    sources = sorted(path for kind in ("py", "sql", "toml") for path in PACKAGE.rglob(f"*.{kind}"))
    return digest([checksum(path) for path in sources], library_versions())
