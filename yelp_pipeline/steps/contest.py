"""Running the gate for one model, recording it in MLflow, and saving the winner for later steps."""

import logging
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from yelp_pipeline.core.errors import SuspectData
from yelp_pipeline.core.files import link_tree, read_json, write_json
from yelp_pipeline.learning.model import Measurement, Model
from yelp_pipeline.monitoring.drift import unexplained_batches
from yelp_pipeline.registry import card, gate
from yelp_pipeline.registry.models import MODELS, batches_digest, model_class, training_digest
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Provenance, Registry, Version
from yelp_pipeline.steps.work import Work

log = logging.getLogger(__name__)


@dataclass
class Champion:
    version: Version
    model: Model


def serve_best(name: str, work: Work) -> None:
    """Write the served model to `model/`, and the record of the choice to `verdict.json`."""
    plan, challenger = work.plan, work.evidence.folders[f"train_{name}"] / "model"
    if plan.tracking_run is None:
        link_tree(challenger, work.folder / "model")
        return
    with tracking(plan.home) as store, TemporaryDirectory(dir=work.folder) as scratch:
        registry, champion = Registry(store), None
        if name in plan.champions:
            version = registry.version(name, plan.champions[name])
            model = model_class(name).load(registry.download(version, Path(scratch)))
            champion = Champion(version, model)

        with store.child_run(name, plan.tracking_run) as run_id:
            store.log(run_id, plan.recorded_params())
            record: dict[str, Any] = {"verdict": "kept", "reason": "No retraining was due."}
            if challenger.exists():
                record = hold_contest(name, work, champion, store, run_id)
            store.client.set_tag(run_id, "verdict", record["verdict"])
            if record["verdict"] == "suspect":
                raise SuspectData(
                    f"The data looks wrong to the {name} model. {record['reason']}",
                    "Nothing was published. Remove the batch with `ingest --undo BATCH`, or "
                    "run with --accept if the change is real.",
                )

        if champion and record["verdict"] != "promoted":
            served = champion.version
            (work.folder / "model").mkdir()
            champion.model.at(work.evidence).save(work.folder / "model")
        else:
            served = registry.version(name, record["challenger"])
            link_tree(challenger, work.folder / "model")

    assert served.provenance, "planning only lets a version of the pipeline's own be champion"
    record |= {
        "version": served.number,
        "trained_until": served.provenance.trained_until,
        "run_id": run_id,
        "score_name": model_class(name).score_name,
        "baseline_name": model_class(name).baseline_name,
    }
    write_json(work.folder / "verdict.json", record)
    log.info("Serving %s version %s. %s", name, served.number, record["reason"])


def hold_contest(
    name: str, work: Work, champion: Champion | None, store: Tracking, run_id: str
) -> dict[str, Any]:
    plan, evidence, registry = work.plan, work.evidence, Registry(store)
    folder = evidence.folders[f"train_{name}"] / "model"
    challenger = model_class(name).load(folder)

    # The window starts where both models' labels have ended.
    since = plan.trained_until
    if champion and champion.version.provenance:
        since = max(since, date.fromisoformat(champion.version.provenance.trained_until))
    measured = challenger.measure(evidence, since)
    comparison = gate.compare(
        measured, champion.model.measure(evidence, since) if champion else None
    )
    verdict = decide(name, work, challenger, comparison)

    log_contest(name, measured, comparison, store, run_id)
    origin = provenance(name, work, comparison)
    version = registry.register(name, folder, run_id, origin, scratch=work.folder)
    if champion and version.number == champion.version.number:
        if verdict.outcome != "suspect":
            verdict = gate.Verdict("kept", "Retraining gave the champion again.")
    else:
        text = card.model_card(name, origin, verdict, comparison, plan.synthetic)
        registry.annotate(version, text, verdict=verdict.outcome, reason=verdict.reason)

    record = {
        "verdict": verdict.outcome,
        "reason": verdict.reason,
        "challenger": version.number,
        "comparison": comparison.as_json() if comparison else None,
        "metrics": measured.metrics,
    }
    store.log(run_id, {"version": version.number, "trained_until": origin.trained_until})
    store.client.log_dict(run_id, record | {"provenance": asdict(origin)}, "verdict.json")
    return record


def decide(
    name: str, work: Work, challenger: Model, comparison: gate.Comparison | None
) -> gate.Verdict:
    plan, trusted = work.plan, work.plan.request.accept
    margin = 0.0 if trusted else plan.earlier_margins.get(name, 0.0)
    verdict = gate.judge(comparison, name in plan.champions, margin)
    # A bad batch can be a small part of the window, or lie before it, so it is looked at alone.
    if name == "sentiment" and margin > 0:
        suspects = plan.drift.get("suspect_batches", [])
        if batches := unexplained_batches(
            work.evidence.snapshot, challenger, suspects, plan.trained_until
        ):
            named = ", ".join(map(str, batches))
            reason = f"In batch {named}, no model tells the stars from the text any more."
            return gate.Verdict("suspect", reason)
    if name in plan.retired:
        return gate.Verdict(verdict.outcome, f"{plan.retired[name]} {verdict.reason}")
    if name in plan.pinned and verdict.outcome == "promoted":
        reason = "A person chose the champion, which holds until `resume`."
        return gate.Verdict("held", f"{reason} {verdict.reason}")
    return verdict


def provenance(name: str, work: Work, comparison: gate.Comparison | None) -> Provenance:
    plan, folders = work.plan, work.evidence.folders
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
    measured: Measurement,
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
