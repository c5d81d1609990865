"""Opening a release. It imports little, so that look-ups start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import checksum, read_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.parallel import parallel_map

if TYPE_CHECKING:
    from yelp_pipeline.learning.evidence import Evidence
    from yelp_pipeline.settings import Settings

FORMAT_VERSION = 1
DATABASE = "recommendations.duckdb"
REPORT = "report.html"
TABLES = (
    "recommendations",
    "popular_restaurants",
    "restaurants",
    "similar_restaurants",
    "review_scores",
)


class Release:
    """One immutable release. It stays the same one when another goes live."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = read_json(folder / "manifest.json")
        self.id: str = self.manifest["release_id"]
        if (found := self.manifest["format_version"]) > FORMAT_VERSION:
            raise PipelineError(
                f"Release {self.id} has format {found}, and this version reads {FORMAT_VERSION}.",
                "Upgrade yelp-pipeline.",
            )

    @classmethod
    def find_live(cls, home: Home) -> Self | None:
        if not home.current.is_symlink():
            return None
        return cls(home.published / home.current.readlink())

    @classmethod
    def live(cls, home: Home) -> Self:
        if release := cls.find_live(home):
            return release
        raise PipelineError(
            f"Nothing is published in {home.root}.",
            "Run `yelp-pipeline run --source PATH`, or name another home with --home.",
        )

    @classmethod
    def all(cls, home: Home) -> list[Self]:
        """Every release that is kept, oldest first."""
        found = (cls(path.parent) for path in home.releases.glob("[!.]*/manifest.json"))
        return sorted(found, key=lambda release: (release.manifest["created_at"], release.id))

    @classmethod
    def find(cls, home: Home, release_id: str | None) -> Self | None:
        """By an id that the pipeline recorded. One that a person gave goes through `named`."""
        if release_id and (home.releases / release_id / "manifest.json").exists():
            return cls(home.releases / release_id)
        return None

    @classmethod
    def named(cls, home: Home, release_id: str) -> Self:
        kept = {release.id: release for release in cls.all(home)}
        if release_id not in kept:
            fix = f"The kept releases are: {', '.join(kept) or 'none'}."
            raise PipelineError(f"There is no release {release_id}.", fix)
        return kept[release_id]

    def connect(self) -> sql.Connection:
        """A read-only connection to the published tables."""
        connection = sql.connect()
        database = sql.literal(self.folder / DATABASE)
        connection.execute(f"ATTACH {database} AS published (READ_ONLY); USE published")
        return connection

    def parquet(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def lookup(self, step: str) -> Path:
        """The output of a step that the release keeps for look-ups, such as `snapshot`."""
        return self.folder / "lookup" / step

    def evidence(self, settings: "Settings") -> "Evidence":
        from yelp_pipeline.learning.evidence import Evidence

        steps = sorted(path for path in (self.folder / "lookup").iterdir() if path.is_dir())
        return Evidence(settings, {path.name: path for path in steps})

    def is_whole(self, *tables: str) -> bool:
        """Whether the published files, or just these tables', match the manifest's checksums."""
        listed = self.manifest["tables"]
        wanted = {self.parquet(name): listed[name]["checksum"] for name in tables or listed}
        if not tables:
            wanted[self.folder / DATABASE] = self.manifest["database_checksum"]
        found = parallel_map(lambda path: path.exists() and checksum(path), wanted)
        return list(found) == list(wanted.values())
