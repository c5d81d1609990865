"""
### Serve an earlier release

`rollback` moves the tables and the model aliases back together, and retrains nothing. Later
refreshes still build releases, but none goes live until you trigger this DAG with `resume`.
"""

from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, RELEASE, TASK_DEFAULTS

with DAG(
    "yelp_rollback",
    doc_md=__doc__,
    params=operations.ROLLBACK_FORM,
    # It goes ahead of any refresh. A retry could roll back one release further than was meant.
    default_args=TASK_DEFAULTS | {"retries": 0, "priority_weight": 1000},
    **DAG_DEFAULTS,
):
    BranchPythonOperator(task_id="choose", python_callable=lambda params: params["action"]) >> [
        PythonOperator(task_id="rollback", python_callable=operations.roll_back, outlets=[RELEASE]),
        PythonOperator(task_id="resume", python_callable=operations.resume),
    ]
