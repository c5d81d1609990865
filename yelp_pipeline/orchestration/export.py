"""The task that ends each DAG that can change the live release."""

from airflow.sdk import DAG, BaseOperator, Context

from yelp_pipeline.orchestration.base import OperationTask
from yelp_pipeline.orchestration.failures import log_failure
from yelp_pipeline.settings import load_settings


def add_export(dag: DAG, after: BaseOperator | None = None) -> None:
    """If a target is set, add `export` after the given task, or else after the DAG's last ones."""
    if not load_settings().export.is_on:
        return
    upstream = after or dag.leaves
    upstream >> OperationTask(
        dag=dag,
        task_id="export",
        python_callable=export,
        # A run with nothing else to do still catches up a target that was down.
        trigger_rule="none_failed",
        # The release is live whatever happens here, so the refresh is not marked as failed.
        on_failure_callback=[report_export_failure, log_failure],
        doc_md="Bring PostgreSQL and the exported files up to the live release",
    )


def export() -> None:
    """It does not wait for other tasks, because a block or a rollback must reach readers soon."""
    from yelp_pipeline.refresh import exporting

    settings = load_settings()
    settings.apply_limits()
    # A retry may still succeed, so the alert waits for the last one.
    exporting.export(settings, alerts=False)


def report_export_failure(_: Context) -> None:
    from yelp_pipeline.monitoring.status import alert_on_exports

    alert_on_exports(load_settings())
