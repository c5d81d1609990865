"""
### Backtest recommenders

The same as `yelp-pipeline evaluate`. The table is in the task's log, and its **MLflow run** link
leads to the plot and every figure. Nothing is registered or published, and no alias moves.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import evaluate
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, EXPERIMENT_DEFAULTS, PipelineTask
from yelp_pipeline.settings import load_settings

with DAG(
    "yelp_evaluate",
    doc_md=__doc__,
    params=evaluate.form(load_settings()),
    default_args=EXPERIMENT_DEFAULTS,
    **DAG_DEFAULTS,
):
    PipelineTask(task_id="evaluate", python_callable=evaluate.evaluate)
