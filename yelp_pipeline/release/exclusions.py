"""What must not be served. Blocks and closures are one mechanism, applied to every release."""

from typing import NamedTuple, Self

from yelp_pipeline.core import sql
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release


class Exclusions(NamedTuple):
    """Restaurant ids, under the names that the manifest gives them."""

    blocked: list[str]
    closed: list[str]

    @classmethod
    def applied(cls, release: Release) -> Self:
        return cls(release.manifest.blocked, release.manifest.closed)

    @classmethod
    def required(cls, release: Release, journal: Journal) -> Self:
        """What the release must leave out today. It never ranked what was closed already."""
        ranked = sql.parquet(release.lookup("restaurants") / "restaurants.parquet")
        rows = sql.connect().sql(f"SELECT business_id FROM {ranked} WHERE is_open").fetchall()
        return cls(journal.blocked, sorted({each for (each,) in rows} & set(journal.closed)))
