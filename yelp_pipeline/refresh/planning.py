"""Deciding what a refresh will do: nothing, or which models to retrain, and whether to go live."""

from datetime import date
from typing import TYPE_CHECKING, Any

from yelp_pipeline.core.files import digest
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.refresh.basis import Basis
from yelp_pipeline.refresh.standing import Standing, read_standing
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.registry.tracking import Tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.champions import complete_switch, provenance_in
from yelp_pipeline.release.journal import Journal, switching
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.steps.plan import Plan, Request

if TYPE_CHECKING:
    from yelp_pipeline.snapshot.tables import Snapshot


def plan_refresh(basis: Basis, request: Request, store: Tracking) -> Plan | None:
    """None when the live release is already what this refresh would build."""
    settings, home, registry = basis.settings, basis.settings.paths, Registry(store)
    with switching(home):
        journal = Journal.read(home)
        complete_switch(journal, home, registry)
        aliases, live = registry.aliases(), journal.last_served(home)
    is_whole = bool(live and live.id == journal.history[-1] and live.is_whole())

    aside = live and aside_reason(basis, live)
    pinned = set() if aside else journal.pinned(aliases)
    # This also restores the champions' lost files, even if there is nothing else to do.
    standing = read_standing(registry, aliases, pinned, settings, basis.as_of, basis.data.batches)
    wanted = {"inputs": basis.inputs, "as_of": str(basis.as_of), "blocked": journal.blocked}
    is_current = live and (wanted | {"model_versions": aliases}).items() <= live.manifest.items()
    if is_current and is_whole and not request.retrain:
        return None

    snapshot = basis.cut_snapshot()
    drift = find_drift(settings, snapshot, live) if live and is_whole and not aside else {}
    last_retrained = date.fromisoformat(live.manifest["retrained_as_of"]) if live else basis.as_of
    last_retrained = min(max(last_retrained, journal.declined_as_of or date.min), basis.as_of)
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
        retrained_as_of=basis.as_of if reason else last_retrained,
        aliases=aliases,
        champions=standing.champions,
        retired=standing.retired,
        loadable=standing.loadable,
        # Another scope, date or recommender may well have a smaller margin.
        earlier_margins={} if aside else standing.margins,
        pinned=sorted(pinned),
        blocked=journal.blocked,
        previous=live.id if live and is_whole else None,
        aside_reason=aside,
        is_backfill=bool(aside) and basis.as_of < basis.end,
        drift=drift,
    )


def aside_reason(basis: Basis, live: Release) -> str | None:
    settings, served = basis.settings, live.manifest["settings"]
    # If the data itself ends earlier, a batch was undone or replaced, and that must show.
    if basis.as_of < basis.end and str(basis.as_of) < live.manifest["as_of"]:
        return f"It is a backfill: the live release is as of {live.manifest['as_of']}."
    if settings.scope.model_dump(mode="json") != served["scope"]:
        return "Its scope is not the live release's."
    if settings.lists.recommender != served["lists"]["recommender"]:
        return f"The live release's recommender is {served['lists']['recommender']}."
    return None


def find_drift(settings: Settings, snapshot: "Snapshot", live: Release) -> dict[str, Any]:
    from yelp_pipeline.monitoring.drift import measure_drift

    stored, computed = provenance_in(live, "sentiment"), model_class("sentiment")
    if stored.features_version != computed.features_version:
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
