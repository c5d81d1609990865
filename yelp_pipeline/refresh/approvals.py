"""A person's answer about new models. The journal keeps it, so that it outlasts the run."""

from contextlib import suppress

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.refresh.fates import new_models, record_not_served
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.decisions import Decision
from yelp_pipeline.registry.models import training_digest
from yelp_pipeline.registry.records import GateRecord
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Approval, Journal, publish_lock


def awaiting_approval(plan: Plan, journal: Journal) -> dict[str, GateRecord]:
    """The gate's record of each new model that awaits a person's approval."""
    is_exempt = plan.request.go_live or plan.on_request_reason or not journal.last_served(plan.home)
    if is_exempt or not plan.settings.training.require_approval or approver(plan, journal):
        return {}
    return new_models(plan)


def approver(plan: Plan, journal: Journal) -> str | None:
    """Who approved these new models, from the same data, settings and code, in any refresh."""
    given = journal.approval
    if not given or plan.on_request_reason or not (found := verdicts(plan)):
        return None
    is_same = (given.inputs, given.as_of) == (plan.inputs, plan.as_of)
    return given.by if is_same and found.items() <= given.verdicts.items() else None


def verdicts(plan: Plan) -> dict[str, str]:
    """Publishing turns `waiting` into `overruled`, and its retry must still find the approval."""
    found = new_models(plan).items()
    return {name: "promoted" if each.verdict == "promoted" else "waiting" for name, each in found}


def approve(plan: Plan, by: str) -> None:
    with publish_lock(plan.home):
        journal = Journal.read(plan.home)
        journal.approval = Approval(
            by=by,
            inputs=plan.inputs,
            as_of=plan.as_of,
            verdicts=verdicts(plan),
            retrained=bool(plan.retrain_reason),
        )
        journal.write(plan.home)


def decline(plan: Plan, by: str) -> None:
    """The next models are due only after the usual time, even if a setting forced these."""
    with publish_lock(plan.home):
        journal = Journal.read(plan.home)
        journal.declined_as_of, journal.approval = plan.as_of, None
        for name in plan.eligibility.retired:
            champion = plan.eligibility.aliases[name]
            journal.declined_settings[name] = champion, training_digest(name, plan.settings)
        journal.write(plan.home)
    plan.end()
    decision = Decision("rejected", by, f"Release {plan.id} was not approved, and is not live.")
    # The rejection holds even if MLflow is down.
    with suppress(Unavailable), tracking(plan.home) as store:
        record_not_served(plan, Registry(store), decision, "KILLED")
