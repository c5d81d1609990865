"""
### Serve an earlier release

`rollback` moves the tables and the model aliases back together, and retrains nothing. Later
refreshes still build releases, but none goes live until you trigger this DAG with `resume`.

`resume` also ends a person's choice of champion, which moving its alias in MLflow had made.
"""

from airflow.providers.standard.operators.python import BranchPythonOperator
from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, RELEASE, URGENT_DEFAULTS, OperationTask
from yelp_pipeline.orchestration.export import add_export

with DAG(
    "yelp_rollback",
    doc_md=__doc__,
    params=operations.ROLLBACK_FORM,
    # A retry could roll back one release further than was meant.
    default_args=URGENT_DEFAULTS | {"retries": 0},
    **DAG_DEFAULTS,
) as dag:
    BranchPythonOperator(task_id="choose", python_callable=lambda params: params["action"]) >> [
        OperationTask(task_id="rollback", python_callable=operations.roll_back, outlets=[RELEASE]),
        OperationTask(task_id="resume", python_callable=operations.resume),
    ]
    add_export(dag)
