"""Publishing: committing a refresh's audited draft, and making it live if nothing prevents that."""

import html
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Self

from yelp_pipeline.core.errors import explain
from yelp_pipeline.core.files import atomic_write, read_json, remove
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.refresh.fates import record_not_served, record_served
from yelp_pipeline.refresh.graph import output_of
from yelp_pipeline.refresh.obstacles import (
    conflict,
    decider,
    is_release_of,
    needs_person,
    objections_to,
    should_be_live,
)
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.decisions import PIPELINE, Decision
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import Tracking, tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.build import commit, with_exclusions
from yelp_pipeline.release.champions import complete_switch
from yelp_pipeline.release.journal import Journal, publish_lock
from yelp_pipeline.release.manifest import Overruling
from yelp_pipeline.release.reader import MANIFEST, REPORT, Release
from yelp_pipeline.settings import Settings


@dataclass(frozen=True)
class Outcome:
    """What a command or a task reports about a release."""

    release_id: str
    path: Path
    report: Path
    as_of: date
    synthetic: bool
    live: bool
    reason: str

    @classmethod
    def of(cls, release: Release, live: bool, reason: str) -> Self:
        folder, manifest = release.folder, release.manifest
        return cls(
            release.id, folder, folder / REPORT, manifest.as_of, manifest.synthetic, live, reason
        )

    def __str__(self) -> str:
        return f"Release {self.release_id} is {'live' if self.live else 'not live'}. {self.reason}"


def publish(plan: Plan) -> Outcome:
    home = plan.home
    with tracking(home) as store, publish_lock(home):
        registry, journal = Registry(store), Journal.read(home)
        complete_switch(journal, home, registry)
        release = committed_release(plan) or commit(
            Release(output_of(plan, "assemble")),
            output_of(plan, "audit"),
            plan.settings,
            plan.previous_release(),
        )

        aliases, live = registry.aliases(), journal.last_served(home)
        # A retry may find the release live, and then everything has been decided and recorded.
        is_retry = is_release_of(plan, live)
        obstacle, reason, objections = None, "It passed its audit.", []
        if not live:
            # The first release always goes live, and no rollback is left to hold.
            journal.held_since = None
        elif not is_retry:
            objections = objections_to(plan, release)
            obstacle = conflict(plan, live, journal, aliases) or needs_person(
                plan, objections, journal
            )
        if objections and not obstacle:
            record_overruling(plan, release, objections, registry)
            reason = f"A person overruled these objections: {' '.join(objections)}"
        add_report(release, plan.settings)
        log_release(plan, release, store, obstacle)
        if obstacle:
            held = Decision("held", PIPELINE, f"Release {release.id} is not live. {obstacle}")
            status = "KILLED" if should_be_live(plan) else "FINISHED"
            record_not_served(plan, registry, held, status)
            return Outcome.of(release, False, obstacle)
        if not is_retry:
            record_served(plan, registry, decider(plan, objections, journal))
        store.end_run(plan.tracking_run)
        pinned = set() if plan.on_request_reason else journal.pinned(aliases)
        journal.moving = {name: aliases.get(name) for name in MODELS if name not in pinned}
        journal.approval = None
        release = make_live(release, journal, journal.history, plan.settings)
        complete_switch(journal, home, registry)
    return Outcome.of(release, True, reason)


def make_live(
    release: Release, journal: Journal, earlier: list[str], settings: Settings
) -> Release:
    """The one way in which anything goes live, which applies today's exclusions first.

    `earlier` is the history that a rollback will walk back through.
    """
    release = with_exclusions(release, journal, settings)
    add_report(release, settings)
    journal.switch(settings.paths, [*(each for each in earlier if each != release.id), release.id])
    return release


def committed_release(plan: Plan) -> Release | None:
    """The plan's release, if an earlier attempt built it and it is still intact."""
    release = Release.find(plan.home, plan.id)
    return release if release and release.is_intact() else None


def record_overruling(
    plan: Plan, release: Release, objections: list[str], registry: Registry
) -> None:
    """Say in MLflow, and in the manifest before it first goes live, what a person overruled."""
    for record in release.manifest.models.values():
        if record.verdict == "waiting":
            record.verdict = "overruled"
            record.reason += " A person overruled this comparison."
    means = "go_live" if plan.request.go_live else "accept" if plan.request.accept else "approval"
    release.manifest.overruled = Overruling(at=datetime.now(UTC), by=means, objections=objections)
    release.save_manifest()
    remove(release.folder / REPORT)
    registry.client.set_tag(plan.tracking_run, "overruled", " ".join(objections))


def add_report(release: Release, settings: Settings) -> None:
    if (release.folder / REPORT).exists():
        return
    from yelp_pipeline.web.report import write_report

    with atomic_write(release.folder / REPORT) as path:
        try:
            write_report(release, settings, path)
        except Exception as error:
            # A failure here must not hold back tables that have passed their audit.
            cause = f"The report of release {release.id} could not be made. {explain(error).cause}"
            alert(settings, "failed", cause, subject=None)
            path.write_text(html.escape(cause), encoding="utf-8")


def log_release(plan: Plan, release: Release, store: Tracking, obstacle: str | None) -> None:
    """Log the release's figures and files to the refresh's run in MLflow."""
    run_id, manifest = plan.tracking_run, release.manifest
    metrics = {
        "rows": {name: table.rows for name, table in manifest.tables.items()},
        "audit": manifest.audit.figures,
        "drift": manifest.drift.shifts,
        "later": {each.release_id: each.metrics for each in manifest.later_scores},
        "seconds": {path.stem: read_json(path) for path in plan.folder.glob("seconds/*.json")},
    }
    store.log(run_id, metrics=metrics | manifest.metrics)
    for name in (MANIFEST, REPORT):
        store.client.log_artifact(run_id, str(release.folder / name))
    store.client.set_tag(run_id, "live", obstacle or "yes")
