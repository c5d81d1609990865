"""Deciding what a refresh will do, and cutting its snapshot."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial
from importlib.metadata import version as installed
from typing import TYPE_CHECKING, Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import PACKAGE, checksum, digest
from yelp_pipeline.core.outputs import build_once
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.refresh.standing import Standing, read_standing
from yelp_pipeline.registry.models import training_digest
from yelp_pipeline.registry.tracking import Tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, switching
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.steps import SNAPSHOT
from yelp_pipeline.steps.plan import Plan, Request

if TYPE_CHECKING:
    from yelp_pipeline.snapshot.tables import Snapshot

# On thin data the held-out window grows to this many reviews, but never past this share of them.
WANTED_HOLDOUT_REVIEWS = 300
LARGEST_HOLDOUT_SHARE = 0.3


@dataclass
class Basis:
    """The warehouse as it stands, open for reading, and the part of it that is asked for."""

    settings: Settings
    connection: sql.Connection
    data: warehouse.State
    as_of: date

    @classmethod
    def of(cls, settings: Settings, connection: sql.Connection, as_of: date | None) -> "Basis":
        data = warehouse.state(settings.paths)
        assert data and data.newest_review, "an empty warehouse does not open for reading"
        end = data.newest_review + timedelta(days=1)
        return cls(settings, connection, data, as_of or min(end, settings.scope.until or end))

    @property
    def inputs(self) -> dict[str, str]:
        shaping = training_digest("recommender", self.settings), self.settings.lists
        return {"data": self.data.digest, "settings": digest(shaping), "code": code_digest()}

    @property
    def batch_ids(self) -> list[int]:
        return [batch["id"] for batch in self.data.batches]

    @property
    def snapshot_key(self) -> str:
        return digest(
            self.data.digest, self.batch_ids, self.settings.scope, self.as_of, code_digest()
        )

    def cut_snapshot(self) -> "Snapshot":
        from yelp_pipeline.snapshot.build import build_snapshot
        from yelp_pipeline.snapshot.tables import Snapshot

        folder = self.settings.paths.outputs / f"{SNAPSHOT}-{self.snapshot_key}"
        build_once(
            folder, partial(build_snapshot, self.connection, self.settings.scope, self.as_of)
        )
        return Snapshot(folder)

    def plan(self, snapshot: "Snapshot", **decided: Any) -> Plan:
        settings = self.settings
        return Plan(
            settings=settings,
            planned_at=now(),
            as_of=self.as_of,
            inputs=self.inputs,
            batches=self.data.batches,
            synthetic=self.data.synthetic,
            snapshot_key=self.snapshot_key,
            shards=min(math.ceil(snapshot.user_count / settings.shard_users), settings.max_shards),
            trained_until=end_of_training(snapshot, settings.training.holdout_days),
            **decided,
        )


def plan_refresh(basis: Basis, request: Request, store: Tracking) -> Plan | None:
    """None when the live release is already what this refresh would build."""
    settings, home, registry = basis.settings, basis.settings.paths, Registry(store)
    with switching(home):
        journal = Journal.read(home)
        journal.complete(home, registry)
        aliases, live = registry.aliases(), Release.find_live(home)
    is_whole = bool(live and live.is_whole())

    wanted = {"inputs": basis.inputs, "as_of": str(basis.as_of), "blocked": journal.blocked}
    is_current = live and (wanted | {"model_versions": aliases}).items() <= live.manifest.items()
    if is_current and is_whole and not request.retrain:
        return None

    snapshot = basis.cut_snapshot()
    aside = live and aside_reason(settings, request, live)
    pinned = set() if aside else journal.pinned(aliases)
    standing = read_standing(registry, aliases, pinned, settings, basis.as_of, basis.data.batches)
    drift = find_drift(settings, snapshot, live, standing) if live and is_whole else {}
    last_retrained = date.fromisoformat(live.manifest["retrained_as_of"]) if live else basis.as_of
    reason = retrain_reason(settings, request, standing, drift, (basis.as_of - last_retrained).days)

    # A damaged release must not be found again under its own name.
    previous = live and (live.id, is_whole)
    identity = digest(
        wanted, basis.batch_ids, standing, bool(reason), settings.training.holdout_days, previous
    )
    return basis.plan(
        snapshot,
        id=f"{basis.as_of}-{identity[:10]}",
        request=request,
        retrain_reason=reason,
        retrained_as_of=basis.as_of if reason else min(last_retrained, basis.as_of),
        aliases=aliases,
        champions=standing.champions,
        retired=standing.retired,
        earlier_margins=standing.margins,
        pinned=sorted(pinned),
        blocked=journal.blocked,
        previous=live.id if live and is_whole else None,
        aside_reason=aside,
        drift=drift,
    )


def aside_reason(settings: Settings, request: Request, live: Release) -> str | None:
    served = live.manifest["settings"]
    # Without a date asked for, an earlier as-of means that a batch was undone, and that must show.
    if request.as_of and str(request.as_of) < live.manifest["as_of"]:
        return f"It is a backfill: the live release is as of {live.manifest['as_of']}."
    if settings.scope.model_dump(mode="json") != served["scope"]:
        return "Its scope is not the live release's."
    if settings.lists.recommender != served["lists"]["recommender"]:
        return f"The live release's recommender is {served['lists']['recommender']}."
    return None


def find_drift(
    settings: Settings, snapshot: "Snapshot", live: Release, standing: Standing
) -> dict[str, Any]:
    from yelp_pipeline.monitoring.drift import measure_drift

    # Without a champion for this scope and date, the live model is no judge, and may not load.
    if "sentiment" not in standing.champions:
        return {}
    drift = measure_drift(snapshot, live)
    if drift["drifted"]:
        shifts = ", ".join(f"{name} ({drift['shifts'][name]:.2f})" for name in drift["drifted"])
        alert(settings, "drift", f"The new reviews differ from earlier ones in {shifts}.")
    return drift


def retrain_reason(
    settings: Settings,
    request: Request,
    standing: Standing,
    drift: dict[str, Any],
    days_behind: int,
) -> str | None:
    """Why all models are retrained. One that has no champion is trained in any case."""
    if request.retrain:
        return "It was requested."
    if drift.get("suspect_batches"):
        return "The sentiment champion fails on a new batch."
    if not standing.champions:
        return next(iter(standing.retired.values()), "There are no champions yet.")
    if request.retrain is False:
        return None
    if drift.get("drifted"):
        return f"The reviews have drifted in {', '.join(drift['drifted'])}."
    if days_behind >= settings.training.retrain_after_days:
        return f"The models are {days_behind} days of data behind."
    return None


def end_of_training(snapshot: "Snapshot", holdout_days: int) -> date:
    query = """SELECT max(date)::DATE + 1, list_min(max(date, ?))::DATE,
        quantile_disc(date, ?)::DATE FROM reviews WHERE in_scope"""
    values = WANTED_HOLDOUT_REVIEWS, 1 - LARGEST_HOLDOUT_SHARE
    [(latest, wanted, earliest)] = snapshot.connect().execute(query, values).fetchall()
    until: date = max(min(latest - timedelta(days=holdout_days), wanted), earliest)
    return until


@cache
def code_digest() -> str:
    sources = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.sql")])
    libraries = [installed(name) for name in ("duckdb", "gensim", "numpy", "scikit-learn")]
    return digest([checksum(path) for path in sources], libraries)
