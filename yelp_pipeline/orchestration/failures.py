"""What follows a task's failure: the retry, the alert, and the last lines of its log."""

import logging
import re
from datetime import datetime
from typing import Any

from airflow.sdk import Context, RetryDecision, RetryPolicy

from yelp_pipeline.core.errors import PipelineError, Unavailable, explain
from yelp_pipeline.orchestration.advice import for_airflow
from yelp_pipeline.settings import load_settings

log = logging.getLogger(__name__)


def unwrap(error: BaseException) -> BaseException:
    """A task raises a known failure as `SystemExit`, for which Airflow logs no stack frames."""
    return (error.__cause__ or error) if isinstance(error, SystemExit) else error


def failure_of(context: Context) -> BaseException:
    """If the task was killed, its context has no exception."""
    if isinstance(error := context.get("exception"), BaseException):
        return unwrap(error)
    return Unavailable(
        "The task was killed, its worker was lost, or no worker took it.",
        "If it has no log in Airflow, start a worker. If memory ran out, lower `memory_gb`.",
    )


class RetryUnlessPermanent(RetryPolicy):
    """Airflow shows the decision's reason on the task's page."""

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Any = None
    ) -> RetryDecision:
        error = unwrap(exception)
        reason = for_airflow(explain(error).cause.partition("\n")[0])
        if isinstance(error, Unavailable):
            return RetryDecision.retry(reason=reason)
        if isinstance(error, PipelineError):
            return RetryDecision.fail(reason)
        return RetryDecision(reason=reason)


def log_failure(context: Context) -> None:
    """It is a task's last callback, so that the log ends with the cause and the fix."""
    failure = explain(failure_of(context))
    # Airflow does not wrap a long line, so each sentence gets its own.
    for line in re.split(r"\n+|(?<=\.) (?=[A-Z])", f"{failure.cause}\n{failure.fix}".strip()):
        log.error("%s", for_airflow(line))


def report_failure(context: Context) -> None:
    """A task's callback after its last try."""
    from yelp_pipeline.monitoring.alerts import record_failure

    stage = f"{context['dag'].dag_id}.{context['ti'].task_id}"
    record_failure(load_settings(), stage, failure_of(context))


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
