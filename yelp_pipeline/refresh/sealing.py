"""How a release comes to be: from an audited draft, or from another with other exclusions."""

import html
import shutil
from pathlib import Path
from typing import Any

from yelp_pipeline.core.errors import explain
from yelp_pipeline.core.files import digest, remove, sync, write_json
from yelp_pipeline.core.outputs import build_once
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.release.exclusions import exclusions_of, has_exclusions
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.settings import Settings


def seal(
    draft: Release, audit_results: dict[str, Any], audit_report: Path, settings: Settings
) -> Release:
    """Add the audit and the report to a draft, and move it among the releases."""
    write_json(draft.folder / "manifest.json", draft.manifest | {"audit": audit_results})
    shutil.copytree(audit_report, draft.folder / "audit", dirs_exist_ok=True)
    write_report_or_alert(Release(draft.folder), settings)
    for path in [*draft.folder.iterdir(), draft.folder]:
        sync(path)
    target = settings.paths.releases / draft.id
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(target)
    draft.folder.rename(target)
    sync(target.parent)
    return Release(target)


def write_report_or_alert(release: Release, settings: Settings) -> None:
    from yelp_pipeline.web.report import write_report

    try:
        write_report(release, settings, release.folder / REPORT)
    except Exception as error:
        # Audited tables do not wait for a page about them.
        message = f"The report of release {release.id} could not be made. {explain(error).cause}"
        alert(settings, "failed", message)
        (release.folder / REPORT).write_text(html.escape(message), encoding="utf-8")


def with_exclusions(release: Release, journal: Journal, settings: Settings) -> Release:
    """The release without what is blocked or closed, refilled from its spares. No model runs."""
    release.require_whole(quick=True)
    if has_exclusions(release, wanted := exclusions_of(release, journal)):
        return release
    original = release.manifest.get("variant_of", release.id)
    release_id = f"{original}-{digest(wanted)[:6]}"
    for kept in (Release.find(settings.paths, each) for each in (original, release_id)):
        if kept and has_exclusions(kept, wanted) and kept.is_whole():
            return kept
    # The new release gets new checksums, which would hide any damage that it inherits.
    release.require_whole()

    from yelp_pipeline.release.assemble import assemble
    from yelp_pipeline.release.audit import audit

    changed = wanted | {"release_id": release_id, "variant_of": original}
    folder = settings.paths.outputs / f"variant-{release_id}"
    report = settings.paths.runs / release_id / "audit"
    inputs = release.inputs(settings)
    build_once(folder, lambda aside: assemble(inputs, release.manifest | changed, release, aside))
    draft = Release(folder)
    return seal(draft, audit(draft, None, settings, report), report, settings)
