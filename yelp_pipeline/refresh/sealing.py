"""How a release comes to be: from an audited draft, or from another with other blocks."""

import html
import shutil
from pathlib import Path
from typing import Any

from yelp_pipeline.core.errors import explain
from yelp_pipeline.core.files import digest, remove, sync, write_json
from yelp_pipeline.core.outputs import SEAL, build_once
from yelp_pipeline.monitoring.alerts import alert
from yelp_pipeline.release.reader import REPORT, Release
from yelp_pipeline.settings import Settings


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
    folder = settings.paths.outputs / f"variant-{release_id}"
    report = settings.paths.runs / release_id / "audit"
    evidence = release.evidence(settings)
    build_once(folder, lambda aside: assemble(evidence, release.manifest | changed, release, aside))
    draft = Release(folder)
    return seal(draft, audit(draft, None, settings, report), report, settings)
