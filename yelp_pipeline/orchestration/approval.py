"""A person's approval of new models, when `training.require_approval` is set."""

from datetime import timedelta
from typing import Any

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowSkipException

from yelp_pipeline.orchestration.base import mlflow_page
from yelp_pipeline.orchestration.refresh import plan_of


def add_approval(audit: BaseOperator, publish: BaseOperator, hours: float) -> None:
    approve = ApproveModels(
        task_id="approve",
        subject="Serve the new models?",
        defaults=ApprovalOperator.REJECT,
        response_timeout=timedelta(hours=hours),
        execution_timeout=None,
        doc_md="Wait for a person, if the gate has promoted a model",
    )
    serve_champions = ServeChampions(
        task_id="serve_champions",
        trigger_dag_id=publish.dag_id,
        logical_date=None,
        # The run takes this task's state, so it must not be skipped after a failure upstream.
        trigger_rule="none_failed",
        doc_md="After a rejection, refresh again with the champions, so the lists stay fresh",
    )
    audit >> approve >> publish >> serve_champions


class ApproveModels(ApprovalOperator):
    def execute(self, context: Context) -> None:
        from yelp_pipeline.refresh.publishing import awaiting_approval

        plan = plan_of(context["ti"])
        if not (verdicts := awaiting_approval(plan)):
            raise AirflowSkipException("No new model awaits approval.")
        lines = (
            f"- [{name}]({mlflow_page(plan, each.run_id)}): {each.reason}"
            for name, each in verdicts.items()
        )
        question = f"Release {plan.id} passed its audit, with these new models:"
        self.body = "\n".join([question, "", *lines, "", "If you reject, the champions serve."])
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        # Pushed first, because a rejection ends the task with no return value.
        approved = event.get("chosen_options") == [self.APPROVE]
        context["ti"].xcom_push("approved", approved)
        if not approved:
            from yelp_pipeline.refresh.runner import decline

            decline(plan_of(context["ti"]))
        super().execute_complete(context, event)


class ServeChampions(TriggerDagRunOperator):
    def execute(self, context: Context) -> None:
        is_rejected = context["ti"].xcom_pull("approve", key="approved") is False
        # A refresh that did not retrain would only bring the same question back.
        if not is_rejected or context["params"]["retrain"] == "never":
            raise AirflowSkipException("No refresh with the champions is called for.")
        self.conf = {**context["params"], "retrain": "never"}
        super().execute(context)
