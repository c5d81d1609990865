"""The metros' popular lists, and what it takes to fill a user's list from them with no model."""

from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.recommend.facts import QUERIES, connect_on


def write_popular(evidence: Evidence, folder: Path) -> None:
    snapshot = evidence.snapshot
    with connect_on(snapshot, snapshot.as_of) as connection:
        for name in ("catalogue", "user_metros", "visited"):
            sql.write_parquet(connection, QUERIES[name], folder / f"{name}.parquet")
