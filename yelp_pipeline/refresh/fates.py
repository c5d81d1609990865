"""Recording in MLflow what became of a refresh and of its new models, after the gate."""

from dataclasses import replace

from yelp_pipeline.refresh.graph import output_of
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.refresh.steps import read_gate_record
from yelp_pipeline.registry.decisions import Decision, record_on_run, record_on_version
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.records import GateRecord
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.reader import Release


def gate_records(plan: Plan) -> dict[str, GateRecord]:
    """The record of each gate that has finished, unless retention has removed it."""
    if built := Release.find(plan.home, plan.id):
        return built.manifest.models
    folders = {name: output_of(plan, f"gate_{name}") for name in MODELS}
    return {name: read_gate_record(each) for name, each in folders.items() if each.exists()}


def new_models(plan: Plan) -> dict[str, GateRecord]:
    """The challengers that become champions if the refresh's release goes live."""
    verdicts = "promoted", "waiting", "overruled"
    return {name: each for name, each in gate_records(plan).items() if each.verdict in verdicts}


def record_served(plan: Plan, registry: Registry, by: str) -> None:
    went_live, previous = f"It went live with release {plan.id}.", plan.previous_release()
    for name, record in new_models(plan).items():
        verdict = "overruled" if record.verdict == "overruled" else "promoted"
        record_on_model(registry, name, record, Decision(verdict, by, went_live))
    for name, record in gate_records(plan).items():
        is_change = previous and previous.manifest.model_versions[name] != record.version
        if is_change and name in plan.eligibility.pinned:
            chosen = Decision("chosen", "a person who moved the alias", went_live)
            record_on_model(registry, name, record, chosen, with_run=False)
    decision = Decision("live", by, f"Release {plan.id} went live.")
    record_on_run(registry.tracking, plan.tracking_run, decision)


def record_not_served(plan: Plan, registry: Registry, decision: Decision, status: str) -> None:
    """`status` is that of the refresh's run. A version that is champion keeps its own fate."""
    champions = registry.aliases()
    for name, record in new_models(plan).items():
        if record.version != champions.get(name):
            is_waiting = (record.verdict, decision.verdict) == ("waiting", "held")
            fate = replace(decision, verdict="waiting") if is_waiting else decision
            record_on_model(registry, name, record, fate)
    record_on_run(registry.tracking, plan.tracking_run, decision)
    registry.client.set_terminated(plan.tracking_run, status)


def record_on_model(
    registry: Registry, name: str, record: GateRecord, decision: Decision, with_run: bool = True
) -> None:
    if version := record.provenance and registry.find(name, record.provenance.training_key):
        record_on_version(registry.tracking, version, decision)
    if with_run:
        record_on_run(registry.tracking, record.run_id, decision)


def record_rollback(registry: Registry, before: dict[str, str], release_id: str, by: str) -> None:
    """`before` holds the champions that the rollback found."""
    for name, number in registry.aliases().items():
        if before.get(name, number) != number:
            left = Decision("rolled back", by, f"Version {number} took its place.")
            chosen = Decision("chosen", by, f"A rollback to release {release_id} serves it.")
            record_on_version(registry.tracking, registry.version(name, before[name]), left)
            record_on_version(registry.tracking, registry.version(name, number), chosen)
