"""Building a release: write its tables to a draft, audit the draft, and commit it.

A refresh runs the three stages as separate steps. A variant, which is a release with other
exclusions, goes through the same three at once.
"""

import shutil
from pathlib import Path

from yelp_pipeline.core.checksums import link_duplicates
from yelp_pipeline.core.files import digest, read_json, remove, sync
from yelp_pipeline.core.outputs import build_once
from yelp_pipeline.recommend.lists.excluded import FOLDER
from yelp_pipeline.release.exclusions import Exclusions
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.manifest import AUDIT_FILE, AuditRecord
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings


def commit(
    draft: Release, audit_folder: Path, settings: Settings, source: Release | None
) -> Release:
    """Add the audit's results to the draft, and move it among the releases in one rename.

    It shares its unchanged files with the release `source`.
    """
    link_duplicates(draft.folder, source.folder if source else None)
    draft.manifest.audit = AuditRecord.model_validate(read_json(audit_folder / AUDIT_FILE))
    draft.save_manifest()
    ignored = shutil.ignore_patterns(".*", AUDIT_FILE)
    shutil.copytree(audit_folder, draft.folder / "audit", ignore=ignored, dirs_exist_ok=True)
    for path in [*draft.folder.iterdir(), draft.folder]:
        sync(path)
    target = settings.paths.releases / draft.id
    target.parent.mkdir(parents=True, exist_ok=True)
    remove(target)
    draft.folder.rename(target)
    sync(target.parent)
    return Release(target)


def with_exclusions(release: Release, journal: Journal, settings: Settings) -> Release:
    """The release, or a variant of it, without what is excluded today. No model runs."""
    release.require_intact(quick=True)
    with settings.paths.temporary_folder() as rows:
        wanted = Exclusions.required(release, journal, settings.paths, write_to=rows)
        if Exclusions.applied(release) == wanted:
            return release
        return variant(release, wanted, rows, settings)


def variant(release: Release, wanted: Exclusions, rows: Path, settings: Settings) -> Release:
    """A kept release that differs only by these exclusions, or else a new one."""
    home, original = settings.paths, release.manifest.variant_of or release.id
    variant_id = f"{original}-{digest(wanted)[:6]}"
    for kept in (Release.find(home, each) for each in (original, variant_id)):
        if kept and Exclusions.applied(kept) == wanted and kept.is_intact():
            return kept
    # The variant gets new checksums, which would hide any damage that it inherits.
    release.require_intact()

    from yelp_pipeline.release.audit import audit
    from yelp_pipeline.release.tables import write_draft

    changes = {"release_id": variant_id, "variant_of": original, **wanted._asdict()}
    manifest, inputs = release.manifest.model_copy(update=changes), release.inputs(settings)
    inputs.folders[FOLDER] = rows
    folder, audit_folder = home.outputs / f"variant-{variant_id}", home.runs / variant_id / "audit"
    build_once(folder, lambda empty: write_draft(inputs, manifest, release, empty))
    audit(Release(folder), None, settings, audit_folder)
    return commit(Release(folder), audit_folder, settings, release)
