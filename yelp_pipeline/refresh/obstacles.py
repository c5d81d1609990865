"""What can keep an audited release from going live, and who decides that it may."""

from yelp_pipeline.core.clock import to_the_minute
from yelp_pipeline.refresh.approvals import approver, awaiting_approval
from yelp_pipeline.refresh.fates import new_models
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.decisions import GATE, PIPELINE, local_user
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.reader import Release

SUPERSEDED = "A later refresh went live while this one was running."


def conflict(plan: Plan, live: Release, journal: Journal, aliases: dict[str, str]) -> str | None:
    """What else has happened in the home that keeps the release from going live."""
    if journal.held_since:
        return (
            f"A rollback holds the live release ({journal.held_by}, "
            f"{to_the_minute(journal.held_since)}). Run `yelp-pipeline resume` to end that."
        )
    if live.manifest.planned_at > plan.planned_at:
        return SUPERSEDED
    for name in sorted(journal.pinned(aliases)):
        if aliases[name] != plan.eligibility.aliases.get(name):
            return f"The {name} champion was moved during the run. The next run will serve it."
    return None


def current_conflict(plan: Plan) -> str | None:
    """The conflict that publishing would meet now."""
    with tracking(plan.home) as store, publish_lock(plan.home):
        journal = Journal.read(plan.home)
        live = journal.last_served(plan.home)
        return conflict(plan, live, journal, Registry(store).aliases()) if live else None


def objections_to(plan: Plan, release: Release) -> list[str]:
    """What the comparisons with the live release found against this one."""
    models = [record.objection for record in release.manifest.models.values()]
    failed = [check for check in release.manifest.audit.checks if not check.passed]
    checks = [f'The check "{each.check}" failed.' for each in failed]
    return list(filter(None, [plan.on_request_reason, *models, *checks]))


def needs_person(plan: Plan, objections: list[str], journal: Journal) -> str | None:
    """What a person has yet to decide before the release may go live."""
    if plan.request.go_live or approver(plan, journal):
        return None
    if objections and (plan.on_request_reason or not plan.request.accept):
        return f"{' '.join(objections)} Run with --go-live to serve it."
    if awaiting_approval(plan, journal):
        return "Its new models await approval. Approve in Airflow, or run with --go-live."
    return None


def should_be_live(plan: Plan) -> bool:
    """A backfill is not meant to go live, nor a trial of other settings on the published data."""
    live = plan.previous_release()
    has_new_data = not live or live.manifest.inputs.data != plan.inputs.data
    return not plan.on_request_reason or (has_new_data and not plan.is_backfill)


def is_release_of(plan: Plan, release: Release | None) -> bool:
    return release is not None and plan.id in (release.id, release.manifest.variant_of)


def decider(plan: Plan, objections: list[str], journal: Journal) -> str:
    """Who lets the release go live."""
    request = plan.request
    if person := approver(plan, journal):
        return person
    if objections or (request.go_live and plan.settings.training.require_approval):
        return request.user or ("a person in Airflow" if request.dag_run_id else local_user())
    return GATE if new_models(plan) else PIPELINE
