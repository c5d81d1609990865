"""Deciding what a refresh will do: nothing, or which models to retrain, and whether to go live."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from yelp_pipeline.core.files import digest
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.refresh.eligibility import ChampionEligibility, check_champions
from yelp_pipeline.refresh.fingerprint import InputFingerprint
from yelp_pipeline.refresh.plan import Plan, Request
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.champions import complete_switch, provenance_in
from yelp_pipeline.release.disk import require_room
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.manifest import Drift
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

if TYPE_CHECKING:
    from yelp_pipeline.snapshot.tables import Snapshot


def plan_refresh(inputs: InputFingerprint, request: Request, registry: Registry) -> Plan | None:
    """None when the live release is already what this refresh would build."""
    settings, home, as_of = inputs.settings, inputs.settings.paths, inputs.as_of
    with publish_lock(home):
        journal = Journal.read(home)
        complete_switch(journal, home, registry)
        aliases, live = registry.aliases(), journal.last_served(home)
    intact = live if live and live.id == journal.history[-1] and live.is_intact() else None

    on_request = why_only_on_request(inputs, live) if live else None
    pinned = set() if on_request else journal.pinned(aliases)
    # This also restores the champions' lost files, even if there is nothing else to do.
    eligibility = check_champions(
        registry, aliases, pinned, settings, as_of, inputs.data.batches, journal.declined_settings
    )
    # Approved models that could not go live are made again, though no retraining may be due.
    is_approved = journal.approval and journal.approval.retrained and not on_request
    if is_approved and request.retrain is None:
        request = replace(request, retrain=True)
    if on_request:
        # Another scope, date or recommender may have a smaller margin with no fault in the data.
        eligibility.margins = {}
    wanted = inputs.digests, as_of, journal.blocked, aliases
    if intact and not request.retrain:
        served = intact.manifest
        if wanted == (served.inputs, served.as_of, served.blocked, served.model_versions):
            return None

    snapshot = inputs.build_snapshot(intact.lookup("snapshot") if intact else None)
    require_room(home, snapshot.folder, intact, settings.lists.size)
    drift = find_drift(settings, snapshot, intact) if intact and not on_request else Drift()
    last_retrained = live.manifest.retrained_as_of if live else as_of
    last_retrained = min(max(last_retrained, journal.declined_as_of or date.min), as_of)
    reason = why_retrain(settings, request, eligibility, drift, (as_of - last_retrained).days)

    # Whether the live release is intact counts, or a damaged one could be planned again by its id.
    previous = live and live.id, bool(intact)
    decisions = eligibility, bool(reason), settings.training.holdout_days
    return inputs.plan(
        snapshot,
        id=f"{as_of}-{digest(wanted, inputs.batch_ids, decisions, previous)[:10]}",
        request=request,
        retrain_reason=reason,
        retrained_as_of=as_of if reason else last_retrained,
        eligibility=eligibility,
        blocked=journal.blocked,
        previous=intact and intact.id,
        on_request_reason=on_request,
        is_backfill=bool(on_request) and as_of < inputs.end,
        drift=drift,
    )


def why_only_on_request(inputs: InputFingerprint, live: Release) -> str | None:
    settings, served = inputs.settings, live.manifest.settings
    # If the data itself ends earlier, a batch was undone or replaced, and that must go live.
    if inputs.as_of < min(inputs.end, live.manifest.as_of):
        return f"It is a backfill: the live release is as of {live.manifest.as_of}."
    if settings.scope.model_dump(mode="json") != served["scope"]:
        return "Its scope is not the live release's."
    if settings.lists.recommender != served["lists"]["recommender"]:
        return (
            f"The live release's recommender is {served['lists']['recommender']}, and this one's "
            f"`lists.recommender` is {settings.lists.recommender}."
        )
    return None


def find_drift(settings: Settings, snapshot: "Snapshot", live: Release) -> Drift:
    from yelp_pipeline.monitoring.drift import measure_drift

    # Drift is measured with the live sentiment model, which this code must be able to load.
    if (
        provenance_in(live, "sentiment").features_version
        != model_class("sentiment").features_version
    ):
        return Drift()
    drift = measure_drift(snapshot, live)
    if shifts := ", ".join(f"{name} ({drift.shifts[name]:.2f})" for name in drift.drifted):
        alert(settings, "drift", f"The new reviews differ from earlier ones in {shifts}.")
    return drift


def why_retrain(
    settings: Settings,
    request: Request,
    eligibility: ChampionEligibility,
    drift: Drift,
    days_behind: int,
) -> str | None:
    """Why all models are retrained. One that has no champion is trained in any case."""
    if request.retrain:
        return "It was requested."
    if drift.suspect_batches:
        return "The sentiment champion fails on a new batch."
    if not eligibility.champions:
        return next(iter(eligibility.retired.values()), "There are no champions yet.")
    if request.retrain is False:
        return None
    if drift.drifted:
        return f"The reviews have drifted in {', '.join(drift.drifted)}."
    if days_behind >= settings.training.retrain_after_days:
        return f"The models are {days_behind} days of data behind."
    return None
