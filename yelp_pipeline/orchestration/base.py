"""What all the DAGs' tasks share: defaults, the machine's resources, notes and links to MLflow."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import (
    Asset,
    BaseOperator,
    BaseOperatorLink,
    Context,
    CronTriggerTimetable,
    conf,
    get_current_context,
)
from airflow.sdk.exceptions import AirflowSkipException
from airflow.sdk.execution_time.xcom import XCom

from yelp_pipeline.core.errors import NoData, PipelineError
from yelp_pipeline.core.locks import locked
from yelp_pipeline.core.markdown import as_markdown
from yelp_pipeline.orchestration.advice import for_airflow
from yelp_pipeline.orchestration.failures import (
    RetryUnlessPermanent,
    log_failure,
    report_failure,
    run_missed_callbacks,
)
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.tracking import run_page
from yelp_pipeline.settings import Settings

if TYPE_CHECKING:
    from yelp_pipeline.refresh.publishing import Outcome

log = logging.getLogger(__name__)

WAREHOUSE = Asset("yelp_warehouse")
RELEASE = Asset("yelp_release")
LINK_KEY = "mlflow_url"
NOTE_LABEL = "Outcome: "
# Airflow's database takes no longer note.
MAX_NOTE_LENGTH = 1000


def timetable(cron: str) -> CronTriggerTimetable | None:
    return CronTriggerTimetable(cron, timezone="UTC") if cron else None


def reduce_library_logging(_: Context) -> None:
    """These would write a hundred lines to the task's log for each validation or topic model."""
    for library in ("great_expectations", "gensim"):
        logging.getLogger(library).setLevel(logging.WARNING)


TASK_DEFAULTS: dict[str, Any] = {
    "owner": "yelp-pipeline",
    "retries": 3,
    "retry_delay": timedelta(seconds=10),
    "retry_exponential_backoff": 4,
    "retry_policy": RetryUnlessPermanent(),
    "execution_timeout": timedelta(hours=3),
    "on_execute_callback": reduce_library_logging,
    "on_retry_callback": log_failure,
    "on_failure_callback": [report_failure, log_failure],
}
# What a person does to the live release goes ahead of any refresh.
URGENT_DEFAULTS = TASK_DEFAULTS | {
    "priority_weight": 1000,
    # Celery ignores priorities, so Compose gives these tasks a queue and worker of their own.
    "queue": conf.get("yelp", "urgent_queue", fallback="")
    or conf.get("operators", "default_queue"),
}
# A failed experiment is nothing to wake anyone for.
EXPERIMENT_DEFAULTS = TASK_DEFAULTS | {"retries": 1, "on_failure_callback": log_failure}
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


def add_note(message: str) -> None:
    """Say what came of the run in its note, after whatever a person has written there."""
    context: Any = get_current_context()
    written = (context["dag_run"].note or "").partition(NOTE_LABEL)[0].strip()
    text = as_markdown(for_airflow(message))
    context["ti"].update_dagrun_note(f"{written}\n\n{NOTE_LABEL}{text}".strip()[:MAX_NOTE_LENGTH])


def triggering_user() -> str | None:
    """None for a run that a schedule or an asset started."""
    return get_current_context()["dag_run"].triggering_user_name


def emit_release_event(outcome: "Outcome", outlet_events: Any) -> dict[str, Any]:
    """Put the outcome in the task's log, the run's note, and an event of the `RELEASE` asset."""
    log.info("%s", for_airflow(str(outcome)))
    add_note(str(outcome))
    extra = json.loads(json.dumps(asdict(outcome), default=str))
    outlet_events[RELEASE].extra = extra
    return dict(extra)


class MlflowLink(BaseOperatorLink):
    name = "MLflow run"

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=LINK_KEY) or "")


class OperationTask(PythonOperator):
    """Calls a function. An empty warehouse skips it, and a known failure logs no stack frames."""

    def execute(self, context: Context) -> Any:
        try:
            return super().execute(context)
        except NoData as error:
            raise AirflowSkipException(for_airflow(str(error))) from error
        except PipelineError as error:
            raise SystemExit(1) from error


class PipelineTask(OperationTask):
    """It also links to the MLflow run that its function names."""

    operator_extra_links = (MlflowLink(),)
