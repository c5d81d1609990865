"""A release kept open between requests, with whatever is worth working out only once."""

from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.release.reader import DATABASE, Release
from yelp_pipeline.sentiment.model import SentimentModel
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import define_macros

Row = dict[str, Any]

LOOKUPS = {
    "snapshot": ("businesses", "metros", "users", "reviews", "tips", "texts"),
    "popular": ("user_metros",),
}
TOPIC_WORDS = 6


class NotFound(PipelineError):
    """The release has no such user, restaurant or file."""


class NothingPublished(NotFound):
    pass


class OpenRelease:
    """The published tables are in the catalogue `published`, and the snapshot's have bare names."""

    def __init__(self, release: Release, settings: Settings) -> None:
        self.release, self.settings = release, settings
        self.inputs = release.inputs(settings)
        self.connection = connection = define_macros(sql.connect())
        connection.execute("SET GLOBAL parquet_metadata_cache = true")
        database = sql.literal(release.folder / DATABASE)
        connection.execute(f"ATTACH {database} AS published (READ_ONLY)")
        # Not temporary, because each request has a cursor of its own.
        for step, tables in LOOKUPS.items():
            for table in tables:
                source = sql.parquet(release.lookup(step) / f"{table}.parquet")
                connection.execute(f"CREATE VIEW {table} AS FROM {source}")
        for script in ("users", "restaurants"):
            connection.execute(sql.script(__file__, script))

    def rows(self, query: str, *values: object) -> list[Row]:
        with self.connection.cursor() as cursor:
            return sql.records(cursor, query, values)

    def restaurants_near(self, business_id: str) -> np.ndarray:
        """Every restaurant in the metro of this one, as longitude + latitude * 1j."""
        with self.connection.cursor() as cursor:
            found = cursor.execute("FROM restaurants_near(?)", [business_id]).fetchnumpy()
        return np.asarray(found["longitude"] + 1j * found["latitude"])

    @property
    def stamp(self) -> Row:
        """What every answer says of its origin."""
        return self.release.manifest.model_dump(include={"release_id", "as_of", "synthetic"})

    @cached_property
    def recommender(self) -> RecommenderModel:
        return RecommenderModel.load(self.inputs.model_folder("recommender"))

    @cached_property
    def sentiment(self) -> SentimentModel:
        return SentimentModel.load(self.inputs.model_folder("sentiment"))

    @cached_property
    def topic_words(self) -> list[list[str]]:
        return self.recommender.fitted.profiler.topic_words(TOPIC_WORDS)

    @cached_property
    def sample_users(self) -> list[Row]:
        return self.rows("FROM sample_users")


def open_live(settings: Settings) -> OpenRelease:
    """Whichever release is live now, so that a publish or a rollback shows at once."""
    if not (release := Release.find_live(settings.paths)):
        raise NothingPublished(
            "Nothing is published yet.",
            f"Put Yelp's files in {settings.paths.inbox} and trigger the yelp_ingest DAG, "
            "or run `yelp-pipeline run --source PATH`.",
        )
    return _open(release.folder, release.manifest.created_at, settings)


@lru_cache(maxsize=1)
def _open(folder: Path, created_at: str, settings: Settings) -> OpenRelease:
    """The time is in the key because a damaged release is built again under the same id."""
    return OpenRelease(Release(folder), settings)


def predecessor(release: Release, settings: Settings) -> Release | None:
    """The release that this one was made to replace, if it is still kept."""
    earlier = release.manifest.variant_of or release.manifest.previous
    return None if earlier == release.id else Release.find(settings.paths, earlier)
