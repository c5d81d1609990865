"""Forgetting users: at once in what is served, and within 30 days in every file of the home."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.monitoring.alerts import alert_on_failure
from yelp_pipeline.monitoring.erasure import erasure_status
from yelp_pipeline.refresh import retention
from yelp_pipeline.refresh.operations import intact_live_release, serve_with_exclusions
from yelp_pipeline.refresh.publishing import Outcome
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)

# Yelp's ids have 22 characters, and may start with two dashes.
MISTYPED_OPTION = re.compile(r"--[a-z-]{1,15}(=.*)?")


def forget(settings: Settings, user_ids: Iterable[str]) -> Outcome | None:
    """Record the users, and serve a release without them. None if nothing is published yet."""
    home, wanted = settings.paths, sorted({each.strip() for each in user_ids} - {""})
    if option := next(filter(MISTYPED_OPTION.fullmatch, wanted), None):
        raise PipelineError(f"There is no option {option}.", "Nobody was forgotten. See --help.")
    if not wanted:
        raise PipelineError("No user was named.", "Give the `user_id` of each.")
    if not any(path.exists() for path in (home.marker, home.warehouse, home.current)):
        raise PipelineError(f"There is no home at {home.root}.", "Name yours with --home.")
    known = Forgotten.read(home)
    Forgotten.record(home, wanted)
    with publish_lock(home):
        (journal := Journal.read(home)).save(home)
        if not journal.history:
            return None
        live = intact_live_release(settings, journal)
        warn_of_unknown(live, [each for each in wanted if each not in known])
        return serve_with_exclusions(settings, journal, live)


def warn_of_unknown(live: Release, user_ids: list[str]) -> None:
    """It names nobody, since a log must not."""
    users = sql.parquet(live.lookup("snapshot") / "users.parquet")
    query = f"SELECT count(*) FROM {users} WHERE user_id IN (SELECT unnest(?::VARCHAR[]))"
    if unknown := len(user_ids) - sql.connect().execute(query, [user_ids]).fetchall()[0][0]:
        log.warning(
            "The live release does not know %d of these users. They are forgotten all the same, "
            "but check the ids for a mistake.",
            unknown,
        )


def erase_if_due(settings: Settings, now: bool = False) -> bool:
    """An erasure would end a refresh that is under way, so it waits for one until it is overdue."""
    found = erasure_status(settings)
    is_due = found["problem"] or (found["is_due"] and not is_refreshing(settings))
    if not (found["forgotten"] and (now or is_due)):
        return False
    from yelp_pipeline.refresh.erasing import erase

    erase(settings)
    return True


def erase_before_refresh(settings: Settings) -> None:
    """A failure raises an alert and lets the refresh go on, which may repair its cause."""
    with suppress(Exception), alert_on_failure(settings, "erase"):
        erase_if_due(settings)


def is_refreshing(settings: Settings) -> bool:
    return any(
        retention.age_hours(folder) < retention.RUNNING_HOURS and not (folder / "ended").exists()
        for folder in settings.paths.own_entries("runs")
        if (folder / "plan.json").exists() and not folder.name.startswith("study")
    )
