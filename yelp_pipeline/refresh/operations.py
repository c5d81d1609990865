"""What the person on call can do to the live release. None of it trains or scores anything."""

from collections.abc import Iterable

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.refresh.publishing import Outcome
from yelp_pipeline.refresh.sealing import with_blocks
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, release_before, switching
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings


def rollback(settings: Settings, release_id: str | None = None) -> Outcome:
    """Serve an earlier release and its models, and hold them there until `resume`."""
    home = settings.paths
    with switching(home):
        live, journal = Release.live(home), Journal.read(home)
        target = Release.named(home, release_id or release_before(home, live))
        if not target.is_whole():
            fix = "Name another release to roll back to; `status` lists them."
            raise PipelineError(f"The files of release {target.id} are damaged.", fix)
        history = journal.history
        earlier = history[: history.index(target.id)] if target.id in history else history
        release = with_blocks(target, journal.blocked, settings)

        journal.aliases = dict(release.manifest["model_versions"])
        journal.moving = dict.fromkeys(journal.aliases)
        journal.held_since = now()
        journal.switch(home, [*earlier, release.id])
        reason = "It is held until `yelp-pipeline resume`."
        # The tables matter most, so they do not wait for MLflow.
        try:
            with tracking(home) as store:
                journal.complete(home, Registry(store))
        except Unavailable as error:
            reason += f" The next run will move the model aliases, because {error.cause}"
    return Outcome.of(release, True, reason)


def resume(settings: Settings) -> list[str]:
    """End a rollback's hold and people's choices of champion. Returns what was ended."""
    home = settings.paths
    Release.live(home)
    with tracking(home) as store, switching(home):
        registry, journal = Registry(store), Journal.read(home)
        journal.complete(home, registry)
        aliases = registry.aliases()
        ended = [f"the choice of the {name} champion" for name in sorted(journal.pinned(aliases))]
        if journal.held_since:
            ended.append("the rollback's hold")
        journal.aliases, journal.held_since = aliases, None
        journal.write(home)
    return ended


def block(settings: Settings, business_ids: Iterable[str]) -> Outcome:
    with switching(settings.paths):
        live, wanted = Release.live(settings.paths), set(business_ids)
        blocked = set(Journal.read(settings.paths).blocked)
        query = f"SELECT business_id FROM {sql.parquet(live.parquet('restaurants'))}"
        known = {each for (each,) in sql.connect().sql(query).fetchall()}
        if unknown := sorted(wanted - known - blocked):
            fix = "Give the `business_id` of a row of the `restaurants` table."
            raise PipelineError(f"The live release has no restaurant {', '.join(unknown)}.", fix)
        return serve_without(settings, blocked | wanted)


def unblock(settings: Settings, business_ids: Iterable[str]) -> Outcome:
    with switching(settings.paths):
        blocked, wanted = set(Journal.read(settings.paths).blocked), set(business_ids)
        if unknown := sorted(wanted - blocked):
            raise PipelineError(f"{', '.join(unknown)} is not blocked.", "`status` lists what is.")
        return serve_without(settings, blocked - wanted)


def serve_without(settings: Settings, blocked: set[str]) -> Outcome:
    home, journal = settings.paths, Journal.read(settings.paths)
    journal.link(home)
    journal.blocked = sorted(blocked)
    release = with_blocks(Release.live(home), journal.blocked, settings)
    # It takes the live release's place in the history, so a rollback goes to the one before both.
    journal.switch(home, [*journal.history[:-1], release.id])
    return Outcome.of(release, True, f"Blocked restaurants: {len(blocked)}.")
