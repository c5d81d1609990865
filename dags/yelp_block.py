"""
### Take restaurants out of the lists, or let them back in

A new release goes live at once, with its lists refilled, and no model runs. A block holds through
refreshes and rollbacks until you trigger this DAG with `unblock`.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import operations
from yelp_pipeline.orchestration.base import DAG_DEFAULTS, RELEASE, URGENT_DEFAULTS, OperationTask
from yelp_pipeline.orchestration.export import add_export

with DAG(
    "yelp_block",
    doc_md=__doc__,
    params=operations.BLOCK_FORM,
    default_args=URGENT_DEFAULTS,
    **DAG_DEFAULTS,
) as dag:
    OperationTask(task_id="apply", python_callable=operations.block_or_unblock, outlets=[RELEASE])
    add_export(dag)
