"""
### Retrain if it is due, score, audit and publish

Runs when the warehouse changes, and daily. These are the steps of `yelp-pipeline run`, with `lists`
mapped over shards of users. Everything is skipped if the warehouse is empty, or if nothing has
changed since the live release.

Nothing that readers see changes before `publish`. After a failure, fix the cause that the log
names and trigger a new run: finished steps are kept. A task's **MLflow run** link shows its
metrics, and a gate's shows its verdict.

`check_live` fails if the release should have gone live and did not. The run's note says why.
**Backfill** builds a release as of each date.
"""

from airflow.sdk import DAG

from yelp_pipeline.orchestration import refresh
from yelp_pipeline.orchestration.approval import add_approval
from yelp_pipeline.orchestration.base import DAG_DEFAULTS
from yelp_pipeline.orchestration.export import add_export
from yelp_pipeline.settings import load_settings

settings = load_settings()

with DAG(
    "yelp_refresh",
    doc_md=__doc__,
    schedule=refresh.on_new_data_and(settings.schedule.refresh),
    params=refresh.FORM,
    default_args=refresh.STEP_DEFAULTS,
    **DAG_DEFAULTS,
) as dag:
    audit, publish = refresh.add_steps(), refresh.publish_task()
    audit >> publish
    if settings.training.require_approval:
        add_approval(audit, publish, settings.schedule.approval_hours)
    add_export(dag, after=publish)
