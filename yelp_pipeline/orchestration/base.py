"""What all the DAGs' tasks share: retries, alerts, the machine's resources and links to MLflow."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import (
    Asset,
    BaseOperator,
    BaseOperatorLink,
    Context,
    CronTriggerTimetable,
    ExceptionRetryPolicy,
    RetryAction,
    RetryRule,
    get_current_context,
)
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.execution_time.xcom import XCom

from yelp_pipeline.core.errors import NoData, PipelineError, Unavailable
from yelp_pipeline.core.locks import locked
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.tracking import run_page
from yelp_pipeline.settings import Settings, load_settings

if TYPE_CHECKING:
    from yelp_pipeline.refresh.publishing import Outcome

log = logging.getLogger(__name__)

WAREHOUSE = Asset("yelp_warehouse")
RELEASE = Asset("yelp_release")
LINK_KEY = "mlflow_url"


def timetable(cron: str) -> CronTriggerTimetable | None:
    return CronTriggerTimetable(cron, timezone="UTC") if cron else None


def reduce_library_logging(_: Context) -> None:
    """Great Expectations would write a hundred lines to the task's log for each validation."""
    logging.getLogger("great_expectations").setLevel(logging.WARNING)


def report_failure(context: Context) -> None:
    """A task's callback after its last try. If the task was killed, there is no exception."""
    from yelp_pipeline.monitoring.alerts import record_failure

    error = context.get("exception")
    if not isinstance(error, BaseException):
        fix = "See its log in Airflow. If memory ran out, lower `memory_gb`."
        error = Unavailable("The task was killed, or its worker was lost.", fix)
    record_failure(load_settings(), f"{context['dag'].dag_id}.{context['ti'].task_id}", error)


def run_missed_callbacks(context: Any) -> None:
    """A failed run's callback, whose context is that of the task that failed last.

    Airflow runs no callback of a task that is killed on its last try, as for want of memory.
    """
    from yelp_pipeline.monitoring.alerts import read_event

    last = read_event(load_settings().paths, "last_failure")
    is_reported = (
        last
        and last["stage"].startswith(f"{context['dag'].dag_id}.")
        and datetime.fromisoformat(last["at"]) >= context["dag_run"].start_date
    )
    if not is_reported:
        for callback in context["task"].on_failure_callback:
            callback(context)


TASK_DEFAULTS: dict[str, Any] = {
    "owner": "yelp-pipeline",
    "retries": 3,
    "retry_delay": timedelta(seconds=10),
    "retry_exponential_backoff": 4,
    "retry_policy": ExceptionRetryPolicy(
        [
            RetryRule(Unavailable, RetryAction.RETRY),
            RetryRule(PipelineError, RetryAction.FAIL, reason="A retry would fail the same way."),
        ]
    ),
    "execution_timeout": timedelta(hours=3),
    "on_execute_callback": reduce_library_logging,
    "on_failure_callback": report_failure,
}
DAG_DEFAULTS: dict[str, Any] = {
    "catchup": False,
    "max_active_runs": 1,
    "on_failure_callback": run_missed_callbacks,
    "tags": ["yelp"],
}


@contextmanager
def exclusive_worker(settings: Settings) -> Iterator[None]:
    """Wait until no other task works on this machine, and then use all its threads and memory.

    It is a lock for each machine, because a pool would span all workers and need set-up in Airflow.
    """
    machine = get_current_context()["ti"].hostname
    with locked(settings.paths.lock_file(f"workers/{machine}")):
        settings.apply_limits()
        yield


def mlflow_page(plan: Plan, run_id: str | None) -> str:
    return run_page(plan.settings, plan.tracking_experiment, run_id)


def emit_release_event(outcome: "Outcome", outlet_events: Any) -> dict[str, Any]:
    """Put the outcome in the task's log and in its event of the `RELEASE` asset."""
    state = "is live" if outcome.live else "is not live"
    log.info("Release %s %s. %s", outcome.release_id, state, outcome.reason)
    extra = json.loads(json.dumps(asdict(outcome), default=str))
    outlet_events[RELEASE].extra = extra
    return dict(extra)


class MlflowLink(BaseOperatorLink):
    name = "MLflow run"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=LINK_KEY) or "")


class PipelineTask(PythonOperator):
    """Calls a function, skips on an empty warehouse, and links to the MLflow run that it names."""

    operator_extra_links = (MlflowLink(),)

    def execute(self, context: Context) -> Any:
        try:
            return super().execute(context)
        except NoData as error:
            raise AirflowSkipException(str(error)) from error
