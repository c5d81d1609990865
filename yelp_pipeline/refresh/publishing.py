"""Making a refresh's release live, if nothing speaks against that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from yelp_pipeline.core.files import read_json
from yelp_pipeline.refresh.sealing import seal, with_blocks
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, switching
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.steps.naming import output_of
from yelp_pipeline.steps.plan import Plan


@dataclass(frozen=True)
class Outcome:
    release_id: str
    path: Path
    report: Path
    as_of: str
    synthetic: bool
    live: bool
    reason: str

    @classmethod
    def of(cls, release: Release, live: bool, reason: str) -> Self:
        facts = release.manifest["as_of"], release.manifest["synthetic"]
        return cls(release.id, release.folder, release.folder / REPORT, *facts, live, reason)


def publish(plan: Plan, approved: bool) -> Outcome:
    home = plan.home
    with tracking(home) as store, switching(home):
        registry, journal = Registry(store), Journal.read(home)
        journal.complete(home, registry)
        if not is_built(plan):
            results = read_json(output_of(plan, "audit") / "audit.json")
            draft = Release(output_of(plan, "assemble"))
            seal(draft, results, plan.folder / "audit", plan.settings)
        release = Release(home.releases / plan.id)
        record(plan, release, store)

        aliases = registry.aliases()
        objection = objection_to(plan, release, journal, aliases, approved)
        store.client.set_tag(str(plan.tracking_run), "live", objection or "yes")
        store.end_run(str(plan.tracking_run))
        if objection is None:
            # Somebody may have blocked a restaurant while this was being built.
            release = with_blocks(release, journal.blocked, plan.settings)
            pinned = set() if plan.aside_reason else journal.pinned(aliases)
            for name, number in release.manifest["model_versions"].items():
                if name not in pinned:
                    journal.aliases[name], journal.moving[name] = number, aliases.get(name)
            earlier = [each for each in journal.history if each != release.id]
            journal.switch(home, [*earlier, release.id])
            journal.complete(home, registry)
    return Outcome.of(release, objection is None, objection or "It passed its audit.")


def is_built(plan: Plan) -> bool:
    release = Release.find(plan.home, plan.id)
    return bool(release and release.is_whole())


def objection_to(
    plan: Plan, release: Release, journal: Journal, aliases: dict[str, str], approved: bool
) -> str | None:
    live = Release.find_live(plan.home)
    if live and live.id == release.id:
        return None
    if journal.held_since:
        return "A rollback holds the live release. Run `yelp-pipeline resume` to end that."
    if live and live.manifest["planned_at"] > plan.planned_at:
        return "A later refresh went live while this one was running."
    if moved := sorted(
        name for name in journal.pinned(aliases) if aliases[name] != plan.aliases.get(name)
    ):
        return f"The {moved[0]} champion was moved during the run. The next run will serve it."
    if plan.request.go_live:
        return None
    if plan.aside_reason:
        return f"{plan.aside_reason} Run with --go-live to serve it."
    if awaiting_approval(plan) and not approved:
        return "Its new models await approval. Approve in Airflow, or run with --go-live."
    return None


def awaiting_approval(plan: Plan) -> dict[str, dict[str, Any]]:
    """The gate's record of each new model that awaits a person's approval."""
    is_exempt = plan.request.go_live or plan.aside_reason or not Release.find_live(plan.home)
    if is_exempt or not plan.settings.training.require_approval:
        return {}
    if built := Release.find(plan.home, plan.id):
        records = built.manifest["models"]
    else:
        records = {
            name: read_json(output_of(plan, f"gate_{name}") / "verdict.json") for name in MODELS
        }
    return {name: each for name, each in records.items() if each["verdict"] == "promoted"}


def record(plan: Plan, release: Release, store: Tracking) -> None:
    run_id, manifest = str(plan.tracking_run), release.manifest
    metrics = {
        "rows": {name: table["rows"] for name, table in manifest["tables"].items()},
        "audit": manifest["audit"]["figures"],
        "drift": manifest["drift"].get("shifts", {}),
        "later": {each["release_id"]: each["metrics"] for each in manifest["later_scores"]},
        "seconds": {path.stem: read_json(path) for path in plan.folder.glob("seconds/*.json")},
    }
    store.log(run_id, metrics=metrics | manifest["metrics"])
    for name in ("manifest.json", REPORT):
        store.client.log_artifact(run_id, str(release.folder / name))
