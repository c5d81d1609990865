"""
### Alert when the recommendations are stale

`check_staleness` alerts and fails when the last successful refresh is old, or when ingested data is
still unpublished. `yelp-pipeline status` says more. It cannot notice that Airflow itself is down,
so also call `status` from outside.

`prune_logs` removes the logs of these DAGs after 30 days.
"""

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, TASK_DEFAULTS, timetable
from yelp_pipeline.settings import load_settings

with DAG(
    "yelp_health",
    doc_md=__doc__,
    schedule=timetable(load_settings().schedule.health),
    # The check sends its own alert, and must not hide the failure that `status` reports.
    default_args=TASK_DEFAULTS | {"on_failure_callback": None},
    **DAG_DEFAULTS,
):
    PythonOperator(task_id="check_staleness", python_callable=operations.check_staleness)
    PythonOperator(task_id="prune_logs", python_callable=operations.prune_logs)
