"""
### Run the papers' experiments

The same as `yelp-pipeline study`, which needs the `studies` extra. Every comparison is logged to
MLflow, and the task returns the path of the HTML report. Nothing is registered or published.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, TASK_DEFAULTS, OperationTask
from yelp_pipeline.orchestration.failures import log_failure

with DAG(
    "yelp_study",
    doc_md=__doc__,
    params=operations.STUDY_FORM,
    # A failed experiment is nothing to wake anyone for.
    default_args=TASK_DEFAULTS | {"retries": 1, "on_failure_callback": log_failure},
    **DAG_DEFAULTS,
):
    OperationTask(task_id="study", python_callable=operations.study)
