"""The tasks of `yelp_rollback`, `yelp_block`, `yelp_health` and `yelp_study`."""

import logging
import time
from pathlib import Path
from typing import Any

from airflow.sdk import Param, conf

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import remove
from yelp_pipeline.orchestration import HISTORY
from yelp_pipeline.orchestration.base import (
    add_note,
    emit_release_event,
    exclusive_worker,
    triggering_user,
)
from yelp_pipeline.settings import load_settings

log = logging.getLogger(__name__)

ROLLBACK_FORM = {
    "action": Param(
        "rollback",
        enum=["rollback", "resume"],
        title="Action",
        description="Resume ends a rollback's hold, so that the next refresh goes live again. It "
        "also ends a person's choice of champion in MLflow, so that a new model may replace it.",
    ),
    "release_id": Param(
        None,
        type=["null", "string"],
        title="Release",
        description="The release to serve. Leave it empty for the one before the live one.",
    ),
}
BLOCK_FORM = {
    "action": Param("block", enum=["block", "unblock"], title="Action"),
    "business_ids": Param(
        [],
        type="array",
        items={"type": "string"},
        title="Restaurants",
        description="One business_id on each line.",
    ),
}
STUDY_FORM = {
    "paper": Param("both", enum=["both", "thesis", "quality"], title="Paper"),
    "city": Param(
        None,
        type=["null", "string"],
        title="City",
        description="For the thesis. Leave it empty for the most reviewed.",
    ),
    "state": Param(
        None,
        type=["null", "string"],
        title="State",
        description="For the quality paper. Leave it empty for the most reviewed.",
    ),
    "as_of": Param(
        None,
        type=["null", "string"],
        format="date",
        title="As of",
        description="Use only what is dated before this day.",
    ),
}


def roll_back(params: dict[str, Any], outlet_events: Any) -> dict[str, Any]:
    """It does not wait for other tasks, because a running refresh may be what must be undone."""
    from yelp_pipeline.refresh.operations import rollback

    settings = load_settings()
    settings.apply_limits()
    outcome = rollback(settings, params["release_id"] or None, triggering_user() or "Airflow")
    return emit_release_event(outcome, outlet_events)


def resume() -> None:
    from yelp_pipeline.refresh import operations

    ended = operations.resume(load_settings())
    message = f"Ended {' and '.join(ended)}." if ended else "Nothing was held."
    log.info("%s", message)
    add_note(message)


def block_or_unblock(params: dict[str, Any], outlet_events: Any) -> dict[str, Any]:
    """Like a rollback, it does not wait for other tasks."""
    from yelp_pipeline.refresh.operations import block, unblock

    if not (business_ids := " ".join(params["business_ids"]).split()):
        raise PipelineError("No restaurant was named.", "Give their ids in the field Restaurants.")
    settings, operation = load_settings(), block if params["action"] == "block" else unblock
    settings.apply_limits()
    return emit_release_event(operation(settings, business_ids), outlet_events)


def check_health() -> None:
    from yelp_pipeline.monitoring.status import check_everything, status

    settings = load_settings()
    settings.apply_limits()
    has_alerted, found = bool(check_everything(settings)), status(settings)
    # A failed or held refresh has sent its own alert, and still keeps this task from passing.
    if has_alerted or (settings.paths.current.exists() and not found["healthy"]):
        raise PipelineError(" ".join(found["problems"]))


def prune_logs() -> None:
    """Airflow never removes a log, and the inbox alone is looked at 96 times a day."""
    logs = Path(conf.get("logging", "base_log_folder"))
    runs, parses = logs.glob("dag_id=yelp_*/run_id=*"), logs.glob("dag_processor/2*/*/yelp_*.log")
    for path in [*runs, *parses]:
        if path.stat().st_mtime < time.time() - HISTORY.total_seconds():
            remove(path)


def study(params: dict[str, Any]) -> str:
    from yelp_pipeline.studies.options import read_options
    from yelp_pipeline.studies.run import run_studies

    settings, options = load_settings(), read_options(**{name: params[name] for name in STUDY_FORM})
    with exclusive_worker(settings):
        return str(run_studies(settings, options))
