"""The graph as the tasks of `yelp_refresh`. They share a plan, and pass only its id."""

from datetime import date
from typing import Any, get_args

from airflow.sdk import (
    AssetOrTimeSchedule,
    AssetTriggeredTimetable,
    Context,
    Param,
)
from airflow.sdk.exceptions import AirflowSkipException

from yelp_pipeline.orchestration.base import (
    LINK_KEY,
    RELEASE,
    TASK_DEFAULTS,
    WAREHOUSE,
    PipelineTask,
    announce,
    mlflow_page,
    report_failure,
    timetable,
    whole_machine,
)
from yelp_pipeline.settings import load_settings
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.steps import GRAPH, SNAPSHOT
from yelp_pipeline.steps.plan import Plan, Request

AS_CONFIGURED = "as configured"
RETRAIN = {"when due": None, "now": True, "never": False}
FORM = {
    "as_of": Param(
        None,
        type=["null", "string"],
        format="date",
        title="As of",
        description="Use only what is dated before this day. Leave it empty to use everything.",
    ),
    "recommender": Param(
        AS_CONFIGURED,
        enum=[AS_CONFIGURED, *get_args(Lists.model_fields["recommender"].annotation)],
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
        description="Serve a backfill, another scope or recommender, or unapproved models.",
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
        task_id="plan", python_callable=start, doc_md="Decide what to do, and cut the snapshot"
    )
    tasks: dict[str, Any] = {SNAPSHOT: plan}
    for step in GRAPH:
        options: dict[str, Any] = {
            "task_id": step.name,
            "python_callable": run_step,
            "doc_md": step.summary,
        }
        if step.sharded:
            tasks[step.name] = PipelineTask.partial(**options).expand(op_kwargs=plan.output)
        else:
            tasks[step.name] = PipelineTask(**options)
        tasks[step.name] << [tasks[name] for name in step.needs]
    return tasks[GRAPH[-1].name]


def publish_task() -> PipelineTask:
    return PipelineTask(
        task_id="publish",
        python_callable=publish,
        trigger_rule="none_failed_min_one_success",
        outlets=[RELEASE],
        doc_md="Make the release live, unless something speaks against it, and apply retention",
    )


def start(params: dict[str, Any], run_id: str, ti: Any) -> list[dict[str, int]]:
    from yelp_pipeline.refresh import runner

    chosen = params["recommender"]
    settings = load_settings(lists={"recommender": None if chosen == AS_CONFIGURED else chosen})
    as_of = date.fromisoformat(params["as_of"]) if params["as_of"] else None
    request = Request(
        as_of, RETRAIN[params["retrain"]], params["go_live"], params["accept"], run_id
    )
    with whole_machine(settings):
        plan = runner.start(settings, request)
    if plan is None:
        raise AirflowSkipException("Nothing has changed since the live release was built.")
    ti.xcom_push("plan_id", plan.id)
    ti.xcom_push(LINK_KEY, mlflow_page(plan, plan.tracking_run))
    return [{"shard": shard} for shard in range(plan.shards)]


def run_step(ti: Any, shard: int = 0) -> None:
    from yelp_pipeline.refresh import runner

    plan = plan_of(ti)
    with whole_machine(plan.settings):
        run_id = runner.run_step(plan, ti.task_id, shard)
    ti.xcom_push(LINK_KEY, mlflow_page(plan, run_id))


def publish(ti: Any, outlet_events: Any) -> dict[str, Any]:
    from yelp_pipeline.refresh import runner

    plan = plan_of(ti)
    with whole_machine(plan.settings):
        outcome = runner.finish(plan, approved=ti.xcom_pull("approve", key="approved") is True)
    ti.xcom_push(LINK_KEY, mlflow_page(plan, plan.tracking_run))
    return announce(outcome, outlet_events)


def plan_of(ti: Any) -> Plan:
    return Plan.load(load_settings(), ti.xcom_pull("plan", key="plan_id"))


def abandon(context: Context) -> None:
    """After a task's last try, mark the refresh as failed in MLflow too."""
    from yelp_pipeline.refresh import runner

    if context["ti"].task_id != "plan":
        runner.abandon(plan_of(context["ti"]))


STEP_DEFAULTS = TASK_DEFAULTS | {"on_failure_callback": [report_failure, abandon]}
