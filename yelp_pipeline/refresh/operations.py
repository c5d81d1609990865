"""What the person on call can do to the live release. None of it trains or scores anything."""

import logging
from collections.abc import Iterable

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import DamagedRelease, PipelineError
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.refresh.fates import record_rollback
from yelp_pipeline.refresh.publishing import Outcome, make_live
from yelp_pipeline.registry.decisions import local_user
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.champions import complete_switch
from yelp_pipeline.release.exclusions import Exclusions
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)


def rollback(settings: Settings, release_id: str | None = None, by: str | None = None) -> Outcome:
    """Serve an earlier release and its models, and hold them there until `resume`."""
    home = settings.paths
    with publish_lock(home):
        journal = Journal.read(home)
        target = Release.named(home, release_id or journal.release_before(home))
        if not target.is_intact():
            fix = "Name another release to roll back to; `status` lists them."
            raise PipelineError(f"The files of release {target.id} are damaged.", fix)
        journal.moving, journal.held_since = dict.fromkeys(MODELS), now()
        journal.held_by = by or local_user()
        release = make_live(target, journal, journal.history_before(target.id), settings)
        reason = "It is held until you run `yelp-pipeline resume`."
        # The tables matter most, so they do not wait for MLflow.
        try:
            with tracking(home) as store:
                before = (registry := Registry(store)).aliases()
                complete_switch(journal, home, registry)
                record_rollback(registry, before, release.id, journal.held_by)
        except PipelineError as error:
            reason += f" The next run will move the model aliases, because {error.cause}"
    return Outcome.of(release, True, reason)


def resume(settings: Settings) -> list[str]:
    """End a rollback's hold and people's choices of champion. Returns what was ended."""
    home = settings.paths
    if not Journal.read(home).history:
        Release.live(home)
    with tracking(home) as store, publish_lock(home):
        registry, journal = Registry(store), Journal.read(home)
        complete_switch(journal, home, registry)
        aliases = registry.aliases()
        ended = [f"the choice of the {name} champion" for name in sorted(journal.pinned(aliases))]
        if journal.held_since:
            ended.append("the rollback's hold")
        journal.aliases, journal.held_since = aliases, None
        journal.write(home)
    return ended


def take_over(settings: Settings) -> dict[str, str]:
    """Make this home the owner of its MLflow store, with the live release's models as champions."""
    home = settings.paths
    with tracking(home, take_over=True) as store, publish_lock(home):
        registry, journal = Registry(store), Journal.read(home)
        journal.moving = dict.fromkeys(MODELS)
        complete_switch(journal, home, registry)
        return registry.aliases()


def block(settings: Settings, business_ids: Iterable[str]) -> Outcome:
    home, wanted = settings.paths, set(business_ids)
    with publish_lock(home):
        journal = Journal.read(home)
        restaurants = sql.parquet(intact_live_release(settings, journal).parquet("restaurants"))
        unknown = missing_from(sql.connect(), restaurants, wanted - set(journal.blocked))
    # An ingest may hold the warehouse, so it is asked last, and without the lock.
    if unknown and home.warehouse.exists():
        with warehouse.reading(home) as connection:
            unknown = missing_from(connection, "warehouse.businesses", unknown)
    if unknown:
        cause = f"There is no restaurant {', '.join(sorted(unknown))}, nor another such business."
        raise PipelineError(cause, "Give the `business_id` of a business that has been ingested.")
    with publish_lock(home):
        journal = Journal.read(home)
        journal.blocked = sorted({*journal.blocked, *wanted})
        return serve_with_exclusions(settings, journal, intact_live_release(settings, journal))


def missing_from(connection: sql.Connection, table: str, business_ids: set[str]) -> set[str]:
    query = f"SELECT unnest(?::VARCHAR[]) EXCEPT SELECT business_id FROM {table}"
    return {each for (each,) in connection.execute(query, [list(business_ids)]).fetchall()}


def unblock(settings: Settings, business_ids: Iterable[str]) -> Outcome:
    with publish_lock(settings.paths):
        journal, wanted = Journal.read(settings.paths), set(business_ids)
        if unknown := sorted(wanted - set(journal.blocked)):
            raise PipelineError(f"{', '.join(unknown)} is not blocked.", "`status` lists what is.")
        journal.blocked = sorted(set(journal.blocked) - wanted)
        return serve_with_exclusions(settings, journal, intact_live_release(settings, journal))


def apply_closures(settings: Settings, only_if_urgent: bool = False) -> None:
    """Bring the live release in line with today's exclusions, without waiting for a refresh.

    Call it after every change to the warehouse.
    """
    with publish_lock(settings.paths):
        journal = Journal.read(settings.paths)
        if not (live := journal.live(settings.paths)):
            return
        try:
            live.require_intact(quick=True)
            applied = Exclusions.applied(live)
            wanted = Exclusions.required(live, journal, settings.paths)
            if applied.urgent != wanted.urgent or (applied != wanted and not only_if_urgent):
                outcome = serve_with_exclusions(settings, journal, live)
                log.info("Release %s is live. %s", outcome.release_id, outcome.reason)
        except DamagedRelease as error:
            log.warning("%s", error)
        journal.save(settings.paths)


def intact_live_release(settings: Settings, journal: Journal) -> Release:
    journal.link(settings.paths)
    (live := Release.live(settings.paths)).require_intact(quick=True)
    return live


def serve_with_exclusions(settings: Settings, journal: Journal, live: Release) -> Outcome:
    # It takes the live release's place in the history, so a rollback goes to the one before both.
    release = make_live(live, journal, journal.history[:-1], settings)
    counts = f"Blocked restaurants: {len(journal.blocked)}."
    if closed := release.manifest.closed:
        counts += f" Closed since it was ranked: {len(closed)}."
    left_out = release.manifest.excluded_rows
    for label, count in {
        "Deleted businesses": len(release.manifest.deleted),
        "Forgotten users": left_out.users,
        "Reviews left out": left_out.reviews,
        "Dismissals": left_out.dismissals,
    }.items():
        counts += f" {label}: {count:,}." if count else ""
    return Outcome.of(release, True, counts)
