"""The tasks of `yelp_forget`, and the scheduled erasure. None of them logs an id."""

import logging
from typing import Any

from airflow.sdk import Param

from yelp_pipeline.monitoring.erasure import describe_erasure, erasure_status
from yelp_pipeline.orchestration.base import emit_release_event
from yelp_pipeline.settings import load_settings

log = logging.getLogger(__name__)

FORM = {
    "user_ids": Param(
        [],
        type="array",
        items={"type": "string"},
        title="Users",
        description="One `user_id` on each line. This cannot be undone.",
    ),
    "now": Param(
        False,
        type="boolean",
        title="Erase now",
        description="Also rewrite the home's files at once. A refresh that is under way fails.",
    ),
}


def forget(params: dict[str, Any], outlet_events: Any) -> None:
    """Like a block, it does not wait for other tasks."""
    from yelp_pipeline.refresh import forgetting

    given = [line for each in params["user_ids"] for line in each.splitlines()]
    # An erasure leaves asterisks in the form of a run, which may then be cleared and run again.
    user_ids = [each for each in given if each.strip("* ")]
    if not user_ids and (given or params["now"]):
        return
    settings = load_settings()
    settings.apply_limits()
    if outcome := forgetting.forget(settings, user_ids):
        emit_release_event(outcome, outlet_events)
    log.info("%s", describe_erasure(erasure_status(settings)))


def erase(params: dict[str, Any]) -> None:
    """Erase if the form asks for it, or if it is due. The erasure takes every worker's lock."""
    from yelp_pipeline.refresh.forgetting import erase_if_due

    settings = load_settings()
    settings.apply_limits()
    if erase_if_due(settings, now=params.get("now", False)):
        log.info("%s", describe_erasure(erasure_status(settings)))
    else:
        log.info("No erasure is due.")
