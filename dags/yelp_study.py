"""
### Run the papers' experiments

The same as `yelp-pipeline study`, which needs the `studies` extra. Every comparison is logged to
MLflow, and the task returns the path of the HTML report. Nothing is registered or published.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, EXPERIMENT_DEFAULTS, OperationTask

with DAG(
    "yelp_study",
    doc_md=__doc__,
    params=operations.STUDY_FORM,
    default_args=EXPERIMENT_DEFAULTS,
    **DAG_DEFAULTS,
):
    OperationTask(task_id="study", python_callable=operations.study)
