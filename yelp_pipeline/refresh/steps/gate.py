"""The gate's step: compare the challenger with the model in service, and record that in MLflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from yelp_pipeline.core.errors import SuspectData
from yelp_pipeline.core.files import link_tree, read_json, write_json
from yelp_pipeline.learning.model import Evaluation, Model
from yelp_pipeline.monitoring.drift import unexplained_batches
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.refresh.steps import GATE_FILE, StepContext, read_gate_record
from yelp_pipeline.registry import card, gate
from yelp_pipeline.registry.decisions import GATE, Decision, record_on_run, record_on_version
from yelp_pipeline.registry.models import MODELS, batches_digest, model_class, training_digest
from yelp_pipeline.registry.packing import SAVED_MODEL
from yelp_pipeline.registry.records import Comparison, GateRecord, GateResult, Provenance
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.champions import provenance_in

log = logging.getLogger(__name__)

PINNED = "A person chose the champion, which holds until `resume`."


@dataclass
class Incumbent:
    """The model in service, which a challenger is compared with."""

    model: Model
    provenance: Provenance


def choose_model(name: str, context: StepContext) -> None:
    """Write the model to serve to `model/`, and the record of the choice to `verdict.json`."""
    plan, served_folder = context.plan, context.folder / "model"
    challenger = context.inputs.folders[f"train_{name}"] / "model"
    if not plan.tracking_run:
        link_tree(challenger, served_folder)
        return
    with tracking(plan.home) as store, find_incumbent(name, plan, Registry(store)) as incumbent:
        with store.child_run(name, plan.tracking_run) as run_id:
            store.log(run_id, plan.recorded_params())
            if challenger.exists():
                result = assess_challenger(name, context, incumbent, store, run_id)
            else:
                reason = PINNED if name in plan.eligibility.pinned else "No retraining was due."
                result = GateResult(verdict="kept", reason=reason)
            number = plan.eligibility.champions.get(name)
            is_kept = bool(incumbent and number) and result.verdict != "promoted"
            number = str(number if is_kept else result.challenger)
            report_choice(name, result, number, store, run_id)
            if result.verdict == "suspect":
                raise SuspectData(
                    f"The data looks wrong to the {name} model. {result.reason}",
                    "Nothing was published. Remove the batch with `ingest --undo BATCH`, or "
                    "run with --accept if the change is real.",
                )

        if incumbent and is_kept:
            served_folder.mkdir()
            incumbent.model.fitted.with_features(context.inputs).save(served_folder)
        else:
            link_tree(challenger, served_folder)
        served = Registry(store).version(name, number)

    assert served.provenance, "planning only lets a version of the pipeline's own be champion"
    record = GateRecord(
        **dict(result),
        version=served.number,
        trained_until=served.provenance.trained_until,
        provenance=served.provenance,
        run_id=run_id,
        score_name=model_class(name).score_name,
        baseline_name=model_class(name).baseline_name,
    )
    write_json(context.folder / GATE_FILE, record)


def report_choice(name: str, result: GateResult, served: str, store: Tracking, run_id: str) -> None:
    """Name each version with its own outcome, in the log and on the gate's run."""
    decision, link = gate_decision(result), "[{0} version {1}](#/models/{0}/versions/{1})".format
    challenger, links = result.verdict != "kept" and result.challenger, []
    if challenger:
        outcome = f"{decision.verdict}. {result.reason}"
        log.info("Challenger, %s version %s: %s", name, challenger, outcome)
        links.append(f"The challenger is {link(name, challenger)}.")
    if result.verdict != "suspect":
        role = "the challenger" if served == challenger else "the champion"
        reason = "" if challenger else f" {result.reason}"
        log.info("This refresh uses %s, %s version %s.%s", role, name, served, reason)
        links.append(f"This refresh uses {role}, {link(name, served)}.")
        store.client.set_tag(run_id, "served_version", served)
    record_on_run(store, run_id, decision, " ".join(links))


def gate_decision(result: GateResult) -> Decision:
    """A challenger that passes is promoted only when its release goes live."""
    return Decision(
        "passed" if result.verdict == "promoted" else result.verdict, GATE, result.reason
    )


@contextmanager
def find_incumbent(name: str, plan: Plan, registry: Registry) -> Iterator[Incumbent | None]:
    """The champion. Where that may not serve this refresh, the live model if it still runs."""
    kind, live = model_class(name), plan.previous_release()
    if live and name not in plan.eligibility.champions:
        provenance = provenance_in(live, name)
        runs = provenance.features_version == kind.features_version
        runs = runs and kind.can_load(live.model_folder(name))
        yield Incumbent(kind.load(live.model_folder(name)), provenance) if runs else None
    elif name in plan.eligibility.loadable:
        version = registry.version(name, plan.eligibility.aliases[name])
        assert version.provenance, "only a version of the pipeline's own is loadable"
        with registry.download(version) as packed:
            runs = name in plan.eligibility.champions or kind.can_load(packed / SAVED_MODEL)
            yield Incumbent(kind.load(packed / SAVED_MODEL), version.provenance) if runs else None
    else:
        yield None


def assess_challenger(
    name: str, context: StepContext, incumbent: Incumbent | None, store: Tracking, run_id: str
) -> GateResult:
    """Evaluate the challenger and register it, whatever the verdict."""
    plan, registry = context.plan, Registry(store)
    folder = context.inputs.folders[f"train_{name}"] / "model"
    challenger = model_class(name).load(folder)
    evaluation, comparison, is_identical = compare(name, context, challenger, incumbent)
    result = decide(name, context, challenger, comparison)

    provenance = challenger_provenance(name, context, comparison)
    champion = plan.eligibility.champions.get(name)
    if champion and incumbent and is_identical and provenance.has_inputs_of(incumbent.provenance):
        version = registry.version(name, champion)
    else:
        version = registry.register(name, folder, run_id, provenance)
    result.challenger, result.metrics = version.number, evaluation.metrics
    if version.number != champion:
        text = card.model_card(name, provenance, result, plan.synthetic)
        record_on_version(store, version, gate_decision(result), text)
        store.client.set_model_version_tag(name, version.number, "reason", result.reason)
    elif result.verdict != "suspect":
        result.verdict, result.reason = "kept", "Retraining gave the champion again."

    params = {"version": version.number, "trained_until": provenance.trained_until}
    figures = comparison.model_dump(exclude={"worse_slices", "slice_gains"}) if comparison else {}
    store.log(run_id, params, evaluation.metrics | {"gate": figures})
    plots = {"comparison": card.comparison_plot(name, comparison)} if comparison else {}
    for title, figure in (evaluation.plots | plots).items():
        store.client.log_figure(run_id, figure, f"plots/{title}.png")
    logged = result.model_dump(mode="json") | {"provenance": provenance.model_dump(mode="json")}
    store.client.log_dict(run_id, logged, GATE_FILE)
    return result


def compare(
    name: str, context: StepContext, challenger: Model, incumbent: Incumbent | None
) -> tuple[Evaluation, Comparison | None, bool]:
    """Score both models on the rows that neither has learned from. The flag says if they agree."""
    plan, inputs = context.plan, context.inputs
    has_champion = name in plan.eligibility.champions
    if incumbent:
        since = max(plan.trained_until, incumbent.provenance.trained_until)
        if since < plan.as_of:
            evaluation = challenger.fitted.evaluate(inputs, since)
            other = incumbent.model.fitted.evaluate(inputs, since)
            if (comparison := gate.compare(evaluation, other)) or has_champion:
                return evaluation, comparison, gate.is_identical(evaluation, other)
    # With no such rows, as in a backfill, the audit's comparison of the lists is the only one.
    evaluation = challenger.fitted.evaluate(inputs, plan.trained_until)
    return evaluation, None if has_champion else gate.compare(evaluation, None), False


def decide(
    name: str, context: StepContext, challenger: Model, comparison: Comparison | None
) -> GateResult:
    """The gate's verdict, adjusted for suspect batches and for what people have decided."""
    plan, eligibility, objection = context.plan, context.plan.eligibility, None
    has_champion, margin = name in eligibility.champions, eligibility.margins.get(name, 0.0)
    verdict, reason = gate.decide(comparison, has_champion, margin)
    # A bad batch can be a small part of the window, or lie before it, so it is checked separately.
    if name == "sentiment" and margin > 0:
        snapshot, suspects = context.inputs.snapshot, plan.drift.suspect_batches
        if batches := unexplained_batches(snapshot, challenger, suspects, plan.trained_until):
            named = ", ".join(map(str, batches))
            verdict, reason = "suspect", f"In batch {named}, the stars contradict the texts."
    if verdict == "suspect" and plan.request.accept:
        objection = f"The data looks wrong to the {name} model. {reason}"
        verdict, reason = gate.decide(comparison, has_champion, earlier_margin=0.0)

    if verdict == "promoted" and name in eligibility.pinned:
        verdict, reason = "held", f"{PINNED} {reason}"
    if comparison and comparison.champion and not has_champion:
        reason += (
            f" Its {model_class(name).score_name} is {comparison.challenger.mean:.4f}, against "
            f"{comparison.champion.mean:.4f} for the model in service and "
            f"{comparison.baseline.mean:.4f} for the baseline."
        )
    if verdict == "waiting":
        objection = f"The {name} challenger lost its comparison. {reason}"
    if name in eligibility.retired and verdict != "suspect":
        reason = f"{eligibility.retired[name]} {reason}"
    return GateResult(verdict=verdict, reason=reason, objection=objection, comparison=comparison)


def challenger_provenance(
    name: str, context: StepContext, comparison: Comparison | None
) -> Provenance:
    plan, folders = context.plan, context.inputs.folders
    gates = {other: folders[f"gate_{other}"] for other in MODELS if f"gate_{other}" in folders}
    return Provenance(
        training_key=read_json(folders[f"train_{name}"] / "training.json")["key"],
        features_version=model_class(name).features_version,
        as_of=plan.as_of,
        trained_until=plan.trained_until,
        settings_digest=training_digest(name, plan.settings),
        data_digest=plan.inputs.data,
        last_batch=plan.batches[-1]["id"],
        batches_digest=batches_digest(plan.batches, plan.batches[-1]["id"]),
        trained_with={other: read_gate_record(folder).version for other, folder in gates.items()},
        margin=comparison.margin if comparison else 0.0,
    )
