"""Opening a release. It imports little, so that look-ups start quickly."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import ValidationError

from yelp_pipeline.core import sql
from yelp_pipeline.core.checksums import damaged_files, read_checksums
from yelp_pipeline.core.errors import DamagedRelease, PipelineError
from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.recommend.lists.fill import ListRules
from yelp_pipeline.release.manifest import FORMAT_VERSION, Manifest

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs
    from yelp_pipeline.settings import Settings

DATABASE = "recommendations.duckdb"
MANIFEST = "manifest.json"
REPORT = "report.html"
REPAIR = "`yelp-pipeline run` builds a new release, and `rollback` serves an earlier one."
TABLES = (
    "recommendations",
    "popular_restaurants",
    "restaurants",
    "similar_restaurants",
    "restaurant_dishes",
    "restaurant_aspects",
    "review_scores",
)


class Release:
    """One immutable release. It stays the same one when another goes live."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest_record = stored = read_record(folder / MANIFEST)
        if (found := stored.get("format_version", 0)) > FORMAT_VERSION:
            cause = f"Release {folder.name} has format {found}, and this reads {FORMAT_VERSION}."
            raise PipelineError(cause, "Upgrade yelp-pipeline.")
        try:
            self.manifest = Manifest.model_validate(stored)
        except ValidationError:
            cause = f"The manifest of release {folder.name} is missing or damaged."
            raise DamagedRelease(cause, REPAIR) from None
        self.id = self.manifest.release_id

    @classmethod
    def find_live(cls, home: Home) -> Self | None:
        if not home.current.is_symlink():
            return None
        return cls(home.published / home.current.readlink())

    @classmethod
    def find_linked(cls, home: Home) -> Self | None:
        """As `find_live`, but None also where the live release's manifest is damaged."""
        return cls.find(home, home.current.resolve().name)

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
        """Every kept release whose manifest can be read, oldest first."""
        found = filter(None, (cls.find(home, each) for each in kept_ids(home)))
        return sorted(found, key=lambda release: (release.manifest.created_at, release.id))

    @classmethod
    def find(cls, home: Home, release_id: str | None) -> Self | None:
        """By an id that the pipeline recorded. One that a person gave goes through `named`."""
        with suppress(DamagedRelease):
            return cls(home.releases / release_id) if release_id else None
        return None

    @classmethod
    def named(cls, home: Home, release_id: str) -> Self:
        if release_id not in (kept := kept_ids(home)):
            fix = f"The kept releases are: {', '.join(kept) or 'none'}."
            raise PipelineError(f"There is no release {release_id}.", fix)
        return cls(home.releases / release_id)

    @property
    def excluded(self) -> list[str]:
        return self.manifest.excluded

    @property
    def list_rules(self) -> ListRules:
        return self.manifest.list_rules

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

    def save_manifest(self) -> None:
        """Only for a release that has not yet gone live."""
        write_json(self.folder / MANIFEST, self.manifest)

    def model_folder(self, name: str) -> Path:
        return self.lookup(f"gate_{name}") / "model"

    def inputs(self, settings: "Settings") -> "StepInputs":
        from yelp_pipeline.learning.inputs import StepInputs

        steps = sorted(path for path in (self.folder / "lookup").iterdir() if path.is_dir())
        return StepInputs(settings, {path.name: path for path in steps})

    def is_intact(self, *tables: str) -> bool:
        return not self.damaged_files(*tables)

    def damaged_files(self, *tables: str, quick: bool = False) -> list[str]:
        """Those that differ from their checksums, of all the files or of these tables' alone."""
        # The manifest covers the published files, and the folder's own list the look-ups too.
        listed = {
            f"{name}.parquet": [None, table.checksum]
            for name, table in self.manifest.tables.items()
        }
        listed[DATABASE] = [None, self.manifest.database_checksum]
        listed |= read_checksums(self.folder) or {}
        # The audit's results are added to the manifest after that list is made.
        names = [f"{name}.parquet" for name in tables] or listed.keys() - {MANIFEST}
        return damaged_files(self.folder, {name: listed[name] for name in sorted(names)}, quick)

    def require_intact(self, quick: bool = False) -> None:
        if damaged := self.damaged_files(quick=quick):
            cause = f"Release {self.id} has missing or damaged files: {', '.join(damaged[:5])}."
            raise DamagedRelease(cause, REPAIR)


def kept_ids(home: Home) -> list[str]:
    return sorted(path.name for path in home.own_entries("releases") if path.name[0] != ".")
