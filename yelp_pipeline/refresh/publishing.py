"""Making a refresh's release live, if nothing speaks against that."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.refresh.sealing import seal, with_exclusions, write_report_or_alert
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.champions import complete_switch, find_version
from yelp_pipeline.release.journal import Journal, switching
from yelp_pipeline.release.reader import MANIFEST, REPORT, Release
from yelp_pipeline.steps.naming import output_of
from yelp_pipeline.steps.plan import Plan

SUPERSEDED = "A later refresh went live while this one was running."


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
        complete_switch(journal, home, registry)
        if not is_built(plan):
            results = read_json(output_of(plan, "audit") / "audit.json")
            draft = Release(output_of(plan, "assemble"))
            seal(draft, results, output_of(plan, "audit") / "audit", plan.settings)
        release = Release(home.releases / plan.id)

        aliases, live = registry.aliases(), journal.last_served(home)
        is_first_or_live = not live or live.id == release.id
        objections = [] if is_first_or_live else objections_to(plan, release)
        obstacle = None
        if live and not is_first_or_live:
            obstacle = conflict(plan, live, journal, aliases) or need_of_a_person(
                plan, objections, approved
            )
        reason = obstacle or "It passed its audit."
        if objections and not obstacle:
            release = record_overruling(plan, release, objections, registry)
            reason = f"A person overruled these objections: {' '.join(objections)}"
        record(plan, release, store)
        store.client.set_tag(str(plan.tracking_run), "live", obstacle or "yes")
        store.end_run(str(plan.tracking_run))
        if not obstacle:
            # A restaurant may have been blocked or closed while this was being built.
            release = with_exclusions(release, journal, plan.settings)
            pinned = set() if plan.aside_reason else journal.pinned(aliases)
            journal.moving = {name: aliases.get(name) for name in MODELS if name not in pinned}
            journal.held_since = journal.held_since if live else None
            earlier = [each for each in journal.history if each != release.id]
            journal.switch(home, [*earlier, release.id])
            complete_switch(journal, home, registry)
    return Outcome.of(release, not obstacle, reason)


def is_built(plan: Plan) -> bool:
    release = Release.find(plan.home, plan.id)
    return bool(release and release.is_whole())


def conflict(plan: Plan, live: Release, journal: Journal, aliases: dict[str, str]) -> str | None:
    """What else has happened in the home that keeps the release from going live."""
    if journal.held_since:
        return "A rollback holds the live release. Run `yelp-pipeline resume` to end that."
    if live.manifest["planned_at"] > plan.planned_at:
        return SUPERSEDED
    if moved := sorted(
        name for name in journal.pinned(aliases) if aliases[name] != plan.aliases.get(name)
    ):
        return f"The {moved[0]} champion was moved during the run. The next run will serve it."
    return None


def objections_to(plan: Plan, release: Release) -> list[str]:
    """What the comparisons with the live release found against this one."""
    models = [each.get("objection") for each in release.manifest["models"].values()]
    checks = [
        f'The check "{each["check"]}" failed, with {each["observed"]}.'
        for each in release.manifest["audit"]["checks"]
        if not each["passed"]
    ]
    return list(filter(None, [plan.aside_reason, *models, *checks]))


def need_of_a_person(plan: Plan, objections: list[str], approved: bool) -> str | None:
    if plan.request.go_live or approved:
        return None
    if objections and (plan.aside_reason or not plan.request.accept):
        return f"{' '.join(objections)} Run with --go-live to serve it."
    if awaiting_approval(plan):
        return "Its new models await approval. Approve in Airflow, or run with --go-live."
    return None


def record_overruling(
    plan: Plan, release: Release, objections: list[str], registry: Registry
) -> Release:
    """Say in MLflow, and in the manifest before it first goes live, that a person decided."""
    manifest, request = release.manifest, plan.request
    means = "go_live" if request.go_live else "accept" if request.accept else "approval"
    for name, each in manifest["models"].items():
        if each["verdict"] == "waiting":
            each["verdict"] = "overruled"
            each["reason"] += " A person overruled this comparison."
            if version := find_version(registry, release, name):
                registry.overrule(version, each["reason"])
                registry.client.set_tag(version.run_id, "verdict", "overruled")
    manifest["overruled"] = {"at": now(), "by": means, "objections": objections}
    registry.client.set_tag(str(plan.tracking_run), "overruled", " ".join(objections))
    write_json(release.folder / MANIFEST, manifest)
    write_report_or_alert(release, plan.settings)
    return release


def awaiting_approval(plan: Plan) -> dict[str, dict[str, Any]]:
    """The gate's record of each new model that awaits a person's approval."""
    is_exempt = plan.request.go_live or plan.aside_reason
    if is_exempt or not plan.settings.training.require_approval:
        return {}
    if not Journal.read(plan.home).last_served(plan.home):
        return {}
    if built := Release.find(plan.home, plan.id):
        records = built.manifest["models"]
    else:
        records = {
            name: read_json(output_of(plan, f"gate_{name}") / "verdict.json") for name in MODELS
        }
    new = ("promoted", "waiting")
    return {name: each for name, each in records.items() if each["verdict"] in new}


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
    for name in (MANIFEST, REPORT):
        store.client.log_artifact(run_id, str(release.folder / name))
