"""A person's approval of new models, when `training.require_approval` is set."""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowSkipException

from yelp_pipeline.core.markdown import as_markdown
from yelp_pipeline.orchestration.advice import for_airflow
from yelp_pipeline.orchestration.base import add_note, mlflow_page
from yelp_pipeline.orchestration.refresh import plan_of
from yelp_pipeline.refresh.graph import output_of
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.records import GateRecord
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import load_settings

# The key under which `approve` asks for another refresh, with the value of its field `retrain`.
NEXT_RUN = "retrain"
DRAFT_GONE = "Its draft is no longer kept, so a new run retrains and asks again."
KEPT = "Your approval is kept for the next refresh of the same data, settings and code."


def add_approval(audit: BaseOperator, publish: BaseOperator, hours: float) -> None:
    approve = ApproveModels(
        task_id="approve",
        subject="Serve the new models?",
        defaults=ApprovalOperator.REJECT,
        response_timeout=timedelta(hours=hours),
        execution_timeout=None,
        doc_md="Wait for a person, if a new model has passed the gate. Clear it to be asked again",
    )
    refresh_again = RefreshAgain(
        task_id="refresh_again",
        trigger_dag_id=publish.dag_id,
        logical_date=None,
        # The run takes this task's state, so it must not be skipped after a failure upstream.
        trigger_rule="none_failed",
        doc_md="Start another refresh, with the champions after a rejection, or to ask again",
    )
    audit >> approve >> publish >> refresh_again


class ApproveModels(ApprovalOperator):
    def execute(self, context: Context) -> None:
        from yelp_pipeline.refresh.approvals import awaiting_approval
        from yelp_pipeline.refresh.obstacles import current_conflict

        if not (plan := publishable_plan(context["ti"])):
            return self.hand_over(context, "now", DRAFT_GONE)
        if not (models := awaiting_approval(plan, Journal.read(plan.home))):
            raise AirflowSkipException("No new model awaits approval.")
        # A rejection ends the plan, and retention must keep its draft while the question is open.
        plan.save()
        if obstacle := current_conflict(plan):
            self.subject = "Serve the new models? They cannot go live yet"
        self.body = question(plan, models, obstacle)
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        from yelp_pipeline.refresh import approvals
        from yelp_pipeline.refresh.obstacles import current_conflict

        user = event.get("responded_by_user")
        by, ti = user["name"] if user else "no answer in time", context["ti"]
        if event.get("chosen_options") != [self.APPROVE]:
            approvals.decline(plan_of(ti), by)
            # A refresh that did not retrain would only bring the same question back.
            retrain = None if context["params"]["retrain"] == "never" else "never"
            sequel = " The next run serves this data with the champions." if retrain else ""
            self.hand_over(context, retrain, f"The new models were rejected ({by}).{sequel}")
        elif not (plan := publishable_plan(ti)):
            self.hand_over(context, "now", DRAFT_GONE)
        else:
            approvals.approve(plan, by)
            if not Journal.read(plan.home).held_since and (obstacle := current_conflict(plan)):
                self.hand_over(context, "when due", f"{obstacle} {KEPT}")

    def hand_over(self, context: Any, retrain: str | None, reason: str) -> None:
        """Skip publishing, and leave the work to a new run with this value of `retrain`, if any."""
        self.log.info("%s", reason)
        add_note(f"This run published nothing. {reason}")
        if retrain:
            context["ti"].xcom_push(NEXT_RUN, retrain)
        self.skip(ti=context["ti"], tasks=self.downstream_list)


def publishable_plan(ti: Any) -> Plan | None:
    """The run's plan, unless retention has removed its draft, as a later refresh makes it do."""
    if not (plan := Plan.find(load_settings(), ti.xcom_pull("plan", key="plan_id"))):
        return None
    is_kept = Release.find(plan.home, plan.id) or output_of(plan, "assemble").exists()
    return plan if is_kept else None


def question(plan: Plan, models: dict[str, GateRecord], obstacle: str | None) -> str:
    warning = (
        [f"**Approving serves nothing yet.** {for_airflow(obstacle)} {KEPT}"] if obstacle else []
    )
    lines = "\n".join(
        f"- [{name}]({mlflow_page(plan, each.run_id)}) version {each.version}: "
        + as_markdown(each.reason)
        for name, each in models.items()
    )
    pinned = (
        f"The {name} champion stays, because a person chose it." for name in plan.eligibility.pinned
    )
    opening = f"Release {plan.id} passed its audit, with these new models:"
    return "\n\n".join([*warning, opening, lines, *pinned, "If you reject, the champions serve."])


class RefreshAgain(TriggerDagRunOperator):
    def execute(self, context: Context) -> None:
        if not (retrain := context["ti"].xcom_pull("approve", key=NEXT_RUN)):
            raise AirflowSkipException("No further refresh is called for.")
        self.conf = {**context["params"], "retrain": retrain}
        super().execute(context)
