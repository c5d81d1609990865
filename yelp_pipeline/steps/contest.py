"""Running the gate for one model, recording it in MLflow, and saving the winner for later steps."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from yelp_pipeline.core.errors import SuspectData
from yelp_pipeline.core.files import link_tree, read_json, write_json
from yelp_pipeline.learning.model import Evaluation, Model
from yelp_pipeline.monitoring.drift import unexplained_batches
from yelp_pipeline.registry import card, gate
from yelp_pipeline.registry.models import MODELS, batches_digest, model_class, training_digest
from yelp_pipeline.registry.packing import SAVED_MODEL
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Provenance, Registry
from yelp_pipeline.release.champions import provenance_in
from yelp_pipeline.release.reader import Release
from yelp_pipeline.steps.plan import Plan
from yelp_pipeline.steps.work import Work

log = logging.getLogger(__name__)


@dataclass
class Incumbent:
    """The model in service, which a challenger is compared with."""

    model: Model
    provenance: Provenance


def serve_best(name: str, work: Work) -> None:
    """Write the served model to `model/`, and the record of the choice to `verdict.json`."""
    plan, challenger = work.plan, work.inputs.folders[f"train_{name}"] / "model"
    if plan.tracking_run is None:
        link_tree(challenger, work.folder / "model")
        return
    with tracking(plan.home) as store, find_incumbent(name, plan, Registry(store)) as incumbent:
        with store.child_run(name, plan.tracking_run) as run_id:
            store.log(run_id, plan.recorded_params())
            record: dict[str, Any] = {"verdict": "kept", "reason": "No retraining was due."}
            if challenger.exists():
                record = hold_contest(name, work, incumbent, store, run_id)
            elif name in plan.pinned:
                record["reason"] = "A person chose the champion, which holds until `resume`."
            store.client.set_tag(run_id, "verdict", record["verdict"])
            if record["verdict"] == "suspect":
                raise SuspectData(
                    f"The data looks wrong to the {name} model. {record['reason']}",
                    "Nothing was published. Remove the batch with `ingest --undo BATCH`, or "
                    "run with --accept if the change is real.",
                )

        if incumbent and name in plan.champions and record["verdict"] != "promoted":
            number = plan.champions[name]
            (work.folder / "model").mkdir()
            incumbent.model.fitted.with_features(work.inputs).save(work.folder / "model")
        else:
            number = record["challenger"]
            link_tree(challenger, work.folder / "model")
        served = Registry(store).version(name, number)

    assert served.provenance, "planning only lets a version of the pipeline's own be champion"
    record |= {
        "version": served.number,
        "trained_until": served.provenance.trained_until,
        "provenance": asdict(served.provenance),
        "run_id": run_id,
        "score_name": model_class(name).score_name,
        "baseline_name": model_class(name).baseline_name,
    }
    write_json(work.folder / "verdict.json", record)
    log.info("Serving %s. %s", served, record["reason"])


@contextmanager
def find_incumbent(name: str, plan: Plan, registry: Registry) -> Iterator[Incumbent | None]:
    """The champion. Where that may not serve this refresh, the live model if it still runs."""
    kind, live = model_class(name), Release.find(plan.home, plan.previous)
    if live and name not in plan.champions:
        origin = provenance_in(live, name)
        runs = origin.features_version == kind.features_version
        yield Incumbent(kind.load(live.model_folder(name)), origin) if runs else None
    elif name in plan.loadable:
        version = registry.version(name, plan.aliases[name])
        assert version.provenance, "only a version of the pipeline's own is loadable"
        with registry.download(version) as packed:
            yield Incumbent(kind.load(packed / SAVED_MODEL), version.provenance)
    else:
        yield None


def hold_contest(
    name: str, work: Work, incumbent: Incumbent | None, store: Tracking, run_id: str
) -> dict[str, Any]:
    plan, inputs, registry = work.plan, work.inputs, Registry(store)
    folder = inputs.folders[f"train_{name}"] / "model"
    challenger = model_class(name).load(folder)
    measured, comparison = compare(name, work, challenger, incumbent)
    verdict, objection = decide(name, work, challenger, comparison)

    log_contest(name, measured, comparison, store, run_id)
    origin = provenance(name, work, comparison)
    version = registry.register(name, folder, run_id, origin)
    if version.number == plan.champions.get(name):
        if verdict.outcome != "suspect":
            verdict = gate.Verdict("kept", "Retraining gave the champion again.")
    else:
        text = card.model_card(name, origin, verdict, comparison, plan.synthetic)
        registry.annotate(version, text, verdict=verdict.outcome, reason=verdict.reason)

    record = {
        "verdict": verdict.outcome,
        "reason": verdict.reason,
        "objection": objection,
        "challenger": version.number,
        "comparison": comparison.as_json() if comparison else None,
        "metrics": measured.metrics,
    }
    store.log(run_id, {"version": version.number, "trained_until": origin.trained_until})
    store.client.log_dict(run_id, record | {"provenance": asdict(origin)}, "verdict.json")
    return record


def compare(
    name: str, work: Work, challenger: Model, incumbent: Incumbent | None
) -> tuple[Evaluation, gate.Comparison | None]:
    """Score both models on the rows that neither has learned from."""
    plan, inputs = work.plan, work.inputs
    if incumbent:
        since = max(plan.trained_until, date.fromisoformat(incumbent.provenance.trained_until))
        if since < plan.as_of:
            measured = challenger.fitted.evaluate(inputs, since)
            comparison = gate.compare(measured, incumbent.model.fitted.evaluate(inputs, since))
            if comparison or name in plan.champions:
                return measured, comparison
    # With no such rows, as in a backfill, the audit's comparison of the lists is the only one.
    measured = challenger.fitted.evaluate(inputs, plan.trained_until)
    return measured, None if name in plan.champions else gate.compare(measured, None)


def decide(
    name: str, work: Work, challenger: Model, comparison: gate.Comparison | None
) -> tuple[gate.Verdict, str | None]:
    """The verdict, and any objection to the release that only a person can overrule."""
    plan, objection = work.plan, None
    margin = plan.earlier_margins.get(name, 0.0)
    verdict = gate.judge(comparison, name in plan.champions, margin)
    # A bad batch can be a small part of the window, or lie before it, so it is looked at alone.
    if name == "sentiment" and margin > 0:
        suspects = plan.drift.get("suspect_batches", [])
        if batches := unexplained_batches(
            work.inputs.snapshot, challenger, suspects, plan.trained_until
        ):
            named = ", ".join(map(str, batches))
            verdict = gate.Verdict("suspect", f"In batch {named}, the stars contradict the texts.")
    if verdict.outcome == "suspect":
        if not plan.request.accept:
            return verdict, None
        objection = f"The data looks wrong to the {name} model. {verdict.reason}"
        verdict = gate.judge(comparison, name in plan.champions, earlier_margin=0.0)

    if name in plan.pinned and verdict.outcome == "promoted":
        reason = "A person chose the champion, which holds until `resume`."
        return gate.Verdict("held", f"{reason} {verdict.reason}"), objection
    if name not in plan.champions and comparison and comparison.champion:
        figures = comparison.summary(model_class(name).score_name)
        verdict = gate.Verdict(verdict.outcome, f"{verdict.reason} {figures}")
    if verdict.outcome == "waiting":
        objection = f"The {name} challenger lost its comparison. {verdict.reason}"
    retired = [plan.retired[name]] if name in plan.retired else []
    return gate.Verdict(verdict.outcome, " ".join([*retired, verdict.reason])), objection


def provenance(name: str, work: Work, comparison: gate.Comparison | None) -> Provenance:
    plan, folders = work.plan, work.inputs.folders
    upstream = [other for other in MODELS if f"gate_{other}" in folders]
    return Provenance(
        training_key=read_json(folders[f"train_{name}"] / "training.json")["key"],
        features_version=model_class(name).features_version,
        as_of=str(plan.as_of),
        trained_until=str(plan.trained_until),
        settings_digest=training_digest(name, plan.settings),
        data_digest=plan.inputs["data"],
        last_batch=plan.batches[-1]["id"],
        batches_digest=batches_digest(plan.batches, plan.batches[-1]["id"]),
        trained_with={
            other: read_json(folders[f"gate_{other}"] / "verdict.json")["version"]
            for other in upstream
        },
        margin=comparison.margin if comparison else 0.0,
    )


def log_contest(
    name: str,
    measured: Evaluation,
    comparison: gate.Comparison | None,
    store: Tracking,
    run_id: str,
) -> None:
    store.log(run_id, metrics=measured.metrics)
    plots = dict(measured.plots)
    if comparison:
        figures = comparison.as_json()
        del figures["worse_slices"]
        store.log(run_id, metrics={"gate": figures})
        plots["comparison"] = card.comparison_plot(name, comparison)
    for title, figure in plots.items():
        store.client.log_figure(run_id, figure, f"plots/{title}.png")
