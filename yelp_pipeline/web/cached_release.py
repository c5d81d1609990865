"""The live release, whose connection and models are cached between requests."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.lists.excluded import FOLDER, excluded_rows
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.release.reader import DATABASE, Release
from yelp_pipeline.sentiment.model import SentimentModel
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.segments import segment_files
from yelp_pipeline.snapshot.tables import define_macros

Row = dict[str, Any]

LOOKUP_TABLES = {
    "snapshot": ("businesses", "metros", "users", "reviews", "tips"),
    "popular": ("user_metros",),
}
# The tables that lose excluded rows, with the set of those rows and the column that names them.
FILTERED = {
    "reviews": ("excluded_reviews", "review"),
    **dict.fromkeys(("users", "tips", "user_metros"), ("excluded_users", "user")),
}


class NotFound(PipelineError):
    """The release has no such user, restaurant or file."""


class NothingPublished(NotFound):
    pass


class CachedRelease(Release):
    """Queries name a published table as `published.NAME`, and a snapshot's table as `NAME`."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__(folder)
        self.settings, self.step_inputs = settings, self.inputs(settings)
        self.metadata = self.manifest.model_dump(include={"release_id", "as_of", "synthetic"})
        self.connection = connection = define_macros(sql.connect())
        connection.execute("SET GLOBAL parquet_metadata_cache = true")
        connection.execute(f"ATTACH {sql.literal(folder / DATABASE)} AS published (READ_ONLY)")
        # Each request has its own cursor, which would not see temporary views.
        for step, tables in LOOKUP_TABLES.items():
            for table in tables:
                source = sql.parquet(self.lookup(step) / f"{table}.parquet")
                if table in FILTERED:
                    name, column = FILTERED[table]
                    excluded = excluded_rows(self.lookup(FOLDER), name)
                    source += f" ANTI JOIN {excluded} AS excluded USING ({column})"
                elif table == "businesses" and (deleted := self.manifest.deleted):
                    source += f" WHERE business_id NOT IN ({', '.join(map(sql.literal, deleted))})"
                connection.execute(f"CREATE VIEW {table} AS FROM {source}")
        connection.execute(f"CREATE VIEW texts AS {stored_texts(self.lookup('snapshot'))}")
        for script in ("users", "restaurants"):
            connection.execute(sql.script(__file__, script))

    def query(self, query: str, *values: object) -> list[Row]:
        with self.connection.cursor() as cursor:
            return sql.records(cursor, query, values)

    @cached_property
    def recommender(self) -> RecommenderModel:
        return RecommenderModel.load(self.model_folder("recommender"))

    @cached_property
    def sentiment(self) -> SentimentModel:
        return SentimentModel.load(self.model_folder("sentiment"))

    @cached_property
    def sample_users(self) -> list[Row]:
        return self.query("FROM sample_users")


def stored_texts(snapshot: Path) -> str:
    """A query for `text_id` and `text`. A snapshot without segments has them by review number."""
    if segments := segment_files(snapshot):
        return f"SELECT text_id, text FROM {sql.parquet(*segments)}"
    return f"SELECT review AS text_id, text FROM {sql.parquet(snapshot / 'texts.parquet')}"


def app_settings(request: Request) -> Any:
    return request.app.state.settings


AppSettings = Annotated[Settings, Depends(app_settings)]


def live_release(settings: AppSettings) -> CachedRelease:
    """Resolve the live release on each request, so that a publish or a rollback shows at once."""
    if not (release := Release.find_live(settings.paths)):
        raise NothingPublished(
            "Nothing is published yet.",
            f"Put Yelp's files in {settings.paths.inbox} and trigger the yelp_ingest DAG, "
            "or run `yelp-pipeline run --source PATH`.",
        )
    return _open(release.folder, release.manifest.created_at, settings)


# FastAPI resolves a dependency once per request, so no page mixes two releases.
Live = Annotated[CachedRelease, Depends(live_release)]


@lru_cache(maxsize=1)
def _open(folder: Path, created_at: str, settings: Settings) -> CachedRelease:
    """`created_at` is in the cache key because a damaged release is rebuilt under the same id."""
    return CachedRelease(folder, settings)


def predecessor(release: Release, settings: Settings) -> Release | None:
    """The release that this one was made to replace, if it is still kept."""
    earlier = release.manifest.variant_of or release.manifest.previous
    return None if earlier == release.id else Release.find(settings.paths, earlier)
