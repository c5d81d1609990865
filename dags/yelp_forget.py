"""
### Forget users

`forget` serves a release without the users at once, and keeps them out of every later delivery and
release. It cannot be undone, and repeating it does no harm.

Their ids and words leave the home's files within 30 days, through `yelp_health`. With
**Erase now**, `erase` does that in this run. Afterwards, keep a new copy of `journal.json` with
your backups.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import forget
from yelp_pipeline.orchestration.base import (
    DAG_DEFAULTS,
    RELEASE,
    TASK_DEFAULTS,
    URGENT_DEFAULTS,
    OperationTask,
)
from yelp_pipeline.orchestration.export import add_export

with DAG(
    "yelp_forget",
    doc_md=__doc__,
    params=forget.FORM,
    default_args=TASK_DEFAULTS,
    **DAG_DEFAULTS,
) as dag:
    # A request must not wait for the erasure of the one before it.
    dag.max_active_runs = 2
    served = OperationTask(
        task_id="forget",
        python_callable=forget.forget,
        outlets=[RELEASE],
        default_args=URGENT_DEFAULTS,
    )
    add_export(dag)
    served >> OperationTask(task_id="erase", python_callable=forget.erase)
