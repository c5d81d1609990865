"""Turning an audited draft into a release, and making it live if nothing speaks against that."""

import html
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from yelp_pipeline.core.errors import explain
from yelp_pipeline.core.files import digest, read_json, remove, sync, write_json
from yelp_pipeline.core.outputs import SEAL, build_once
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.journal import Journal, switching
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.settings import Settings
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
        folder = home.releases / plan.id
        if not (folder.exists() and Release(folder).is_whole()):
            results = read_json(output_of(plan, "audit") / "audit.json")
            seal(
                Release(output_of(plan, "assemble")), results, plan.folder / "audit", plan.settings
            )
        release = Release(folder)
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
            journal.switch(
                home, [*(each for each in journal.history if each != release.id), release.id]
            )
            journal.complete(home, registry)
    return Outcome.of(release, objection is None, objection or "It passed its audit.")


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
    built = plan.home.releases / plan.id
    if built.exists():
        records = Release(built).manifest["models"]
    else:
        records = {
            name: read_json(output_of(plan, f"gate_{name}") / "verdict.json") for name in MODELS
        }
    return {name: each for name, each in records.items() if each["verdict"] == "promoted"}


def seal(
    draft: Release, audit_results: dict[str, Any], audit_report: Path, settings: Settings
) -> Release:
    """Add the audit and the report to a draft, and move it among the releases."""
    from yelp_pipeline.web.report import write_report

    write_json(draft.folder / "manifest.json", draft.manifest | {"audit": audit_results})
    shutil.copytree(audit_report, draft.folder / "audit", dirs_exist_ok=True)
    try:
        write_report(Release(draft.folder), settings, draft.folder / REPORT)
    except Exception as error:
        # Audited tables do not wait for a page about them.
        message = f"The report of release {draft.id} could not be made. {explain(error).cause}"
        alert(settings, "failed", message)
        (draft.folder / REPORT).write_text(html.escape(message), encoding="utf-8")
    remove(draft.folder / SEAL)
    for path in [*draft.folder.iterdir(), draft.folder]:
        sync(path)
    target = settings.paths.releases / draft.id
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(target)
    draft.folder.rename(target)
    sync(target.parent)
    return Release(target)


def with_blocks(release: Release, blocked: list[str], settings: Settings) -> Release:
    """The release as it would be with this block list, refilled from its spares. No model runs."""
    if release.manifest["blocked"] == blocked:
        return release
    original = release.manifest.get("variant_of", release.id)
    release_id = f"{original}-{digest(blocked)[:6]}"
    for kept in Release.all(settings.paths):
        is_same = kept.id in (original, release_id) and kept.manifest["blocked"] == blocked
        if is_same and kept.is_whole():
            return kept

    from yelp_pipeline.release.assemble import assemble
    from yelp_pipeline.release.audit import audit

    changed = {"release_id": release_id, "blocked": blocked, "variant_of": original}
    folder, report = (
        settings.paths.outputs / f"variant-{release_id}",
        settings.paths.runs / release_id / "audit",
    )
    evidence = release.evidence(settings)
    build_once(folder, lambda aside: assemble(evidence, release.manifest | changed, release, aside))
    draft = Release(folder)
    return seal(draft, audit(draft, None, settings, report), report, settings)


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
