"""
### Load Yelp files into the warehouse

Takes the home's `inbox/` once it has stopped changing, or the source named in the trigger form.
A delivery is validated and then committed whole, or refused with the cause in the task's log.
The form's field **Undo** takes an earlier batch back out.

If the warehouse has changed, the `yelp_warehouse` asset starts `yelp_refresh`. If not, the task is
skipped.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import ingest
from yelp_pipeline.orchestration.base import (
    DAG_DEFAULTS,
    TASK_DEFAULTS,
    WAREHOUSE,
    OperationTask,
    timetable,
)
from yelp_pipeline.orchestration.export import add_export
from yelp_pipeline.settings import load_settings

with DAG(
    "yelp_ingest",
    doc_md=__doc__,
    schedule=timetable(load_settings().schedule.ingest),
    params=ingest.FORM,
    default_args=TASK_DEFAULTS,
    **DAG_DEFAULTS,
) as dag:
    OperationTask(
        task_id="ingest",
        python_callable=ingest.take_delivery,
        inlets=[WAREHOUSE],
        outlets=[WAREHOUSE],
    )
    add_export(dag)
