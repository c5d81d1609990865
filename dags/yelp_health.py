"""
### Alert when the recommendations are stale or damaged

`check_staleness` runs `yelp-pipeline status --full`. It compares the live release and the champions
with their checksums, and fails on damage, on a refresh that failed or did not go live, and on data
that has waited too long. It cannot notice that Airflow itself is down, so also call `status` from
outside.

`prune_logs` removes the logs of these DAGs after 30 days, and `erase` removes forgotten users from
the home's files when that is due.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import forget, operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, TASK_DEFAULTS, OperationTask, timetable
from yelp_pipeline.orchestration.failures import log_failure
from yelp_pipeline.settings import load_settings

with DAG(
    "yelp_health",
    doc_md=__doc__,
    schedule=timetable(load_settings().schedule.health),
    # The check sends its own alert, and must not hide the failure that `status` reports.
    default_args=TASK_DEFAULTS | {"on_failure_callback": log_failure},
    **DAG_DEFAULTS,
):
    # The check comes second, so that it meets no release that is being rewritten.
    OperationTask(
        task_id="erase", python_callable=forget.erase, default_args=TASK_DEFAULTS
    ) >> OperationTask(
        task_id="check_staleness", python_callable=operations.check_health, trigger_rule="all_done"
    )
    OperationTask(task_id="prune_logs", python_callable=operations.prune_logs)
