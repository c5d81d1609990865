"""The steps that write a draft of the release and audit it."""

import shutil
from typing import Any

from yelp_pipeline.core.files import digest, read_json, write_json
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.release.reader import Release
from yelp_pipeline.steps.work import Work


def look_back(work: Work) -> None:
    from yelp_pipeline.monitoring.backtest import later_scores

    write_json(work.folder / "scores.json", later_scores(work.plan.home, work.inputs.snapshot))


def write_draft(work: Work) -> None:
    from yelp_pipeline.release.assemble import assemble

    previous = Release.find(work.plan.home, work.plan.previous)
    assemble(work.inputs, manifest(work, previous), previous, work.folder)


def audit_draft(work: Work) -> None:
    from yelp_pipeline.release.audit import audit

    plan, draft = work.plan, Release(work.inputs.folders["assemble"])
    live = Release.find(plan.home, plan.previous)
    # A release that goes live only on request is compared too, and publishing weighs the result.
    allow_changes = plan.request.accept or bool(plan.aside_reason)
    results = audit(draft, live, plan.settings, plan.folder / "audit", allow_changes)
    write_json(work.folder / "audit.json", results)
    # The Data Docs of a failed audit stay with the plan. These go into the release.
    shutil.copytree(plan.folder / "audit", work.folder / "audit")


def manifest(work: Work, previous: Release | None) -> dict[str, Any]:
    plan, folders = work.plan, work.inputs.folders
    models = {name: read_json(folders[f"gate_{name}"] / "verdict.json") for name in MODELS}
    metrics = {name: record.pop("metrics", {}) for name, record in models.items()}
    for name, record in models.items():
        # Between retrainings, the last contest still says how good the model is.
        record["contest"] = previous and previous.manifest["models"].get(name, {}).get("contest")
        if comparison := record.get("comparison"):
            entrant = {"as_of": plan.as_of, "version": record["challenger"]}
            record["contest"] = comparison | entrant | {"metrics": metrics[name]}
    return {
        "release_id": plan.id,
        "as_of": plan.as_of,
        "synthetic": plan.synthetic,
        "planned_at": plan.planned_at,
        "inputs": plan.inputs,
        "built_from": digest(sorted(folder.name for folder in folders.values())),
        "batches": plan.batches,
        "settings": plan.recorded_params()["settings"],
        "blocked": plan.blocked,
        "closed": [],
        "previous": plan.previous,
        "retrain_reason": plan.retrain_reason,
        "retrained_as_of": plan.retrained_as_of,
        "model_versions": {name: record["version"] for name, record in models.items()},
        "mlflow_run_ids": {"refresh": plan.tracking_run}
        | {name: record["run_id"] for name, record in models.items()},
        "mlflow_experiment_id": plan.tracking_experiment,
        "dag_run_id": plan.request.dag_run_id,
        "metrics": metrics,
        "models": models,
        "drift": plan.drift,
        "later_scores": read_json(folders["hindsight"] / "scores.json"),
    }
