"""What must not be served: one mechanism for blocks and closures, and for every release."""

from yelp_pipeline.core import sql
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release


def exclusions_of(release: Release, journal: Journal) -> dict[str, list[str]]:
    """What the release must leave out today, under the names of its manifest."""
    ranked = sql.parquet(release.lookup("restaurants") / "restaurants.parquet")
    rows = sql.connect().sql(f"SELECT business_id FROM {ranked} WHERE is_open").fetchall()
    closed = set(journal.closed).intersection(each for (each,) in rows)
    return {"blocked": journal.blocked, "closed": sorted(closed)}


def has_exclusions(release: Release, wanted: dict[str, list[str]]) -> bool:
    return wanted == {"blocked": release.manifest["blocked"], "closed": release.closed}
