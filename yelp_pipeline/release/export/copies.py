"""What an export copies, and whose the copies are.

A copy is named by checksums, because an erasure rewrites a release and keeps its id. A target
keeps a copy only while the home has the same files, so any later export completes an erasure.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from yelp_pipeline.core.errors import DamagedRelease, PipelineError
from yelp_pipeline.core.files import checksum, digest
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import MANIFEST, REPAIR, Release


def copy_name(release: Release) -> str:
    """The release's id and a digest of its manifest, which holds the tables' checksums."""
    return f"{release.id}.{digest(release.manifest_record)}"


def verified_parquet(release: Release, table: str) -> Path:
    """The table's file. Damage must not replace a good copy."""
    path = release.parquet(table)
    if not path.is_file() or checksum(path) != release.manifest.tables[table].checksum:
        raise DamagedRelease(f"{path} does not match its checksum in {MANIFEST}.", REPAIR)
    return path


@dataclass(frozen=True)
class ExportRequest:
    live: Release
    kept: list[Release]
    """The releases whose copies may stay, for readers that still hold them."""
    previous: Release | None
    """The one of those that a rollback would serve."""
    owner: dict[str, str]
    take_over: bool

    @classmethod
    def of(cls, home: Home, drop_older: bool, take_over: bool) -> Self:
        kept = {} if drop_older else {release.id: release for release in Release.all(home)}
        earlier = [kept[each] for each in Journal.read(home).history[:-1] if each in kept]
        owner = {"home_id": home.identity(), "home_path": str(home.root)}
        previous = earlier[-1] if earlier else None
        return cls(Release.live(home), list(kept.values()), previous, owner, take_over)

    def require_ownership(self, found: dict[str, str]) -> None:
        if found.get("home_id") != self.owner["home_id"] and not self.take_over:
            raise PipelineError(
                "It holds the exports of another home, or of the one that this was copied from, "
                f"at {found.get('home_path', 'an unknown path')}.",
                "Give this home a target of its own. If it replaces the other, as after a move or "
                "a restore, run `yelp-pipeline export --take-over`.",
            )
