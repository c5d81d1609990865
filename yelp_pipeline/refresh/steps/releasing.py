"""The steps that write a draft of the release and audit it."""

import shutil

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.refresh.steps import StepContext, read_gate_record
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.records import DatedComparison
from yelp_pipeline.release.manifest import Manifest
from yelp_pipeline.release.reader import Release


def backtest(context: StepContext) -> None:
    from yelp_pipeline.monitoring.backtest import later_scores

    scores = later_scores(context.plan.home, context.inputs.snapshot)
    write_json(context.folder / "scores.json", scores)


def assemble(context: StepContext) -> None:
    from yelp_pipeline.recommend.lists.excluded import FOLDER
    from yelp_pipeline.release.exclusions import find_excluded
    from yelp_pipeline.release.tables import write_draft

    home, inputs, previous = context.plan.home, context.inputs, context.plan.previous_release()
    manifest = draft_manifest(context, previous)
    # Publishing checks these again. Applying them here saves it from writing the tables twice.
    with home.temporary_folder() as rows:
        manifest.deleted, manifest.excluded_rows = find_excluded(home, inputs.snapshot.folder, rows)
        inputs.folders[FOLDER] = rows
        write_draft(inputs, manifest, previous, context.folder)


def audit(context: StepContext) -> None:
    from yelp_pipeline.release.audit import audit

    plan, draft = context.plan, Release(context.inputs.folders["assemble"])
    # A release that goes live only on request is compared too, and publishing weighs the result.
    allow_changes = plan.request.accept or bool(plan.on_request_reason)
    # The Data Docs go to the plan's folder first, because a step that fails leaves no output.
    audit(draft, plan.previous_release(), plan.settings, plan.folder / "audit", allow_changes)
    shutil.copytree(plan.folder / "audit", context.folder, dirs_exist_ok=True)


def draft_manifest(context: StepContext, previous: Release | None) -> Manifest:
    plan, folders = context.plan, context.inputs.folders
    models = {name: read_gate_record(folders[f"gate_{name}"]) for name in MODELS}
    for name, record in models.items():
        if record.comparison and record.challenger:
            dated = {"as_of": plan.as_of, "version": record.challenger, "metrics": record.metrics}
            record.last_comparison = DatedComparison.model_validate(dict(record.comparison) | dated)
        elif previous:
            record.last_comparison = previous.manifest.models[name].last_comparison
    gate_runs = {name: record.run_id for name, record in models.items()}
    return Manifest(
        release_id=plan.id,
        as_of=plan.as_of,
        synthetic=plan.synthetic,
        planned_at=plan.planned_at,
        created_at=now(),
        inputs=plan.inputs,
        batches=plan.batches,
        settings=plan.recorded_params()["settings"],
        blocked=plan.blocked,
        previous=plan.previous,
        retrain_reason=plan.retrain_reason,
        retrained_as_of=plan.retrained_as_of,
        model_versions={name: record.version for name, record in models.items()},
        mlflow_run_ids={"refresh": plan.tracking_run} | gate_runs,
        mlflow_experiment_id=plan.tracking_experiment,
        dag_run_id=plan.request.dag_run_id,
        metrics={name: record.metrics for name, record in models.items()},
        models=models,
        drift=plan.drift,
        later_scores=read_json(folders["backtest"] / "scores.json"),
    )
