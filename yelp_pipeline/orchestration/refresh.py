"""The graph as the tasks of `yelp_refresh`. They share a plan, and pass only its id."""

from datetime import date
from typing import Any

from airflow.sdk import (
    AssetOrTimeSchedule,
    AssetTriggeredTimetable,
    Context,
    Param,
    TaskGroup,
)
from airflow.sdk.exceptions import AirflowSkipException

from yelp_pipeline.core.errors import NotLive
from yelp_pipeline.orchestration.advice import for_airflow
from yelp_pipeline.orchestration.base import (
    LINK_KEY,
    RELEASE,
    TASK_DEFAULTS,
    WAREHOUSE,
    OperationTask,
    PipelineTask,
    add_note,
    emit_release_event,
    exclusive_worker,
    mlflow_page,
    timetable,
)
from yelp_pipeline.orchestration.failures import failure_of, log_failure, report_failure
from yelp_pipeline.refresh.graph import GROUPS, SNAPSHOT, Step, ancestors
from yelp_pipeline.refresh.plan import Plan, Request
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import load_settings

AS_CONFIGURED = "as configured"
RETRAIN = {"when due": None, "now": True, "never": False}
FORM = {
    "as_of": Param(
        None,
        type=["null", "string"],
        format="date",
        title="As of",
        description="Use only what is dated before this day. Leave it empty to use everything. "
        "The logical date counts only in a backfill.",
    ),
    "recommender": Param(
        AS_CONFIGURED,
        enum=[AS_CONFIGURED, *load_settings().recommender_names],
        title="Recommender",
    ),
    "retrain": Param(
        "when due",
        enum=list(RETRAIN),
        title="Retrain",
        description="A model that has no champion is trained in any case.",
    ),
    "go_live": Param(
        False,
        type="boolean",
        title="Go live",
        description="Serve a backfill, another scope or recommender, or models that wait for you.",
    ),
    "accept": Param(
        False,
        type="boolean",
        title="Accept",
        description="Go on past suspect data, or a great change in the lists.",
    ),
}


def on_new_data_and(cron: str) -> AssetTriggeredTimetable:
    """One run covers all the batches that arrived while the last one was going."""
    if clock := timetable(cron):
        return AssetOrTimeSchedule(assets=WAREHOUSE, timetable=clock, batch_asset_events=True)
    return AssetTriggeredTimetable(assets=WAREHOUSE, batch_asset_events=True)


def add_steps() -> PipelineTask:
    """Add planning and every step of the graph to the current DAG. Returns the last."""
    plan = PipelineTask(
        task_id="plan", python_callable=start, doc_md="Decide what to do, and write the snapshot"
    )
    tasks: dict[str, Any] = {SNAPSHOT: plan}
    for group, steps in GROUPS.items():
        # Without a prefix, a task's id is its step's name.
        with TaskGroup(group, prefix_group_id=False):
            for step in steps:
                tasks[step.name] = step_task(step, plan)
                # An edge that other edges imply would only clutter Airflow's picture of the graph.
                implied = set[str]().union(*map(ancestors, step.needs))
                tasks[step.name] << [tasks[name] for name in step.needs if name not in implied]
    return tasks["audit"]


def step_task(step: Step, plan: PipelineTask) -> Any:
    options: dict[str, Any] = {
        "task_id": step.name,
        "python_callable": run_step,
        "doc_md": step.summary,
    }
    if step.sharded:
        return PipelineTask.partial(**options).expand(op_kwargs=plan.output)
    return PipelineTask(**options)


def publish_task() -> PipelineTask:
    """A failed task emits no asset event, so a second task fails if the release is held back."""
    task = PipelineTask(
        task_id="publish",
        python_callable=publish,
        trigger_rule="none_failed_min_one_success",
        outlets=[RELEASE],
        doc_md="Make the release live, unless something prevents that, and apply retention",
    )
    task >> OperationTask(
        task_id="check_live",
        python_callable=check_live,
        # Publishing has sent the alert, and recorded the reason in MLflow.
        on_failure_callback=log_failure,
        doc_md="Fail if the release should have gone live and did not",
    )
    return task


def start(params: dict[str, Any], dag_run: Any, ti: Any) -> list[dict[str, int]]:
    from yelp_pipeline.refresh import runner

    chosen = params["recommender"]
    settings = load_settings(lists={"recommender": None if chosen == AS_CONFIGURED else chosen})
    as_of = date.fromisoformat(params["as_of"]) if params["as_of"] else None
    if not as_of and dag_run.run_type == "backfill":
        as_of = dag_run.logical_date.date()
    choices = RETRAIN[params["retrain"]], params["go_live"], params["accept"]
    request = Request(as_of, *choices, dag_run.run_id, dag_run.triggering_user_name)
    with exclusive_worker(settings):
        plan = runner.start(settings, request)
    if plan is None:
        live = Release.live(settings.paths).manifest
        reason = f"Nothing has changed since the live release, {live.release_id}, was built."
        if as_of and as_of > live.as_of:
            reason += f" The data ends before {as_of}, so that date gives the same release."
        add_note(reason)
        raise AirflowSkipException(reason)
    ti.xcom_push("plan_id", plan.id)
    ti.xcom_push(LINK_KEY, mlflow_page(plan, plan.tracking_run))
    return [{"shard": shard} for shard in range(plan.shards)]


def run_step(ti: Any, shard: int = 0) -> None:
    from yelp_pipeline.refresh import runner

    plan = plan_of(ti)
    run_id = plan.tracking_run
    try:
        with exclusive_worker(plan.settings):
            run_id = runner.run_step(plan, ti.task_id, shard)
    finally:
        ti.xcom_push(LINK_KEY, mlflow_page(plan, run_id))


def publish(params: dict[str, Any], ti: Any, outlet_events: Any) -> dict[str, Any]:
    from yelp_pipeline.refresh import runner
    from yelp_pipeline.refresh.obstacles import SUPERSEDED, should_be_live

    plan = plan_of(ti)
    with exclusive_worker(plan.settings):
        outcome = runner.finish(plan)
    # The configured settings are no trial: while they differ from the live ones, nothing goes live.
    is_trial = plan.is_backfill or params["recommender"] != AS_CONFIGURED
    is_due = outcome.reason != SUPERSEDED and (should_be_live(plan) or not is_trial)
    ti.xcom_push("should_be_live", is_due)
    ti.xcom_push(LINK_KEY, mlflow_page(plan, plan.tracking_run))
    return emit_release_event(outcome, outlet_events)


def check_live(ti: Any) -> None:
    outcome = ti.xcom_pull("publish")
    if not outcome["live"]:
        cause = f"Release {outcome['release_id']} is not live. {outcome['reason']}"
        if ti.xcom_pull("publish", key="should_be_live"):
            raise NotLive(cause)
        raise AirflowSkipException(for_airflow(cause))


def plan_of(ti: Any) -> Plan:
    return Plan.load(load_settings(), ti.xcom_pull("plan", key="plan_id"))


def mark_failed(context: Context) -> None:
    """After a task's last try, mark the refresh as failed in MLflow too."""
    from yelp_pipeline.refresh import runner

    if (ti := context["ti"]).task_id != "plan":
        runner.mark_failed(plan_of(ti), ti.task_id, failure_of(context))


STEP_DEFAULTS = TASK_DEFAULTS | {"on_failure_callback": [report_failure, mark_failed, log_failure]}
