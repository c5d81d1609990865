"""A backtest: how the lists of earlier releases score on the reviews that have come since."""

from typing import Any

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.core.home import Home
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import with_interval
from yelp_pipeline.evaluation.held_out import HeldOutVisits
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release
from yelp_pipeline.snapshot.tables import Snapshot

NEWEST_RELEASES = 5
SCORED_TABLES = "recommendations", "restaurants"


def later_scores(home: Home, snapshot: Snapshot) -> list[dict[str, Any]]:
    """A score for each release that was recently live, if its users have liked anything since."""
    served = Journal.read(home).history[-NEWEST_RELEASES:]
    earlier = [
        release
        for release in Release.all(home)
        if release.id in served and release.manifest.as_of < snapshot.as_of
    ]
    return [
        {"release_id": release.id, "as_of": release.manifest.as_of, "metrics": metrics}
        for release in earlier
        if release.is_intact(*SCORED_TABLES) and (metrics := score_release(release, snapshot))
    ]


def score_release(release: Release, snapshot: Snapshot) -> dict[str, float]:
    """The candidates are the release's open restaurants, and the users are those with a list."""
    day = release.manifest.as_of
    lists, restaurants = (sql.parquet(release.parquet(table)) for table in SCORED_TABLES)
    with snapshot.connect() as connection:
        candidates = connection.sql(f"""
            SELECT business_id IN (SELECT business_id FROM {restaurants} WHERE is_open) AS is_open
            FROM restaurants ORDER BY business""").fetchnumpy()["is_open"]
        listed = connection.sql(f"""
            SELECT "user", rank, coalesce(business, -1) AS business
            FROM {lists} JOIN users USING (user_id) LEFT JOIN restaurants USING (business_id)
            WHERE "user" IN (SELECT "user" FROM reviews WHERE date >= DATE '{day}')""").df()
    held_out = HeldOutVisits.since(snapshot, day, np.unique(listed["user"]), candidates)
    if not held_out.is_scored.any():
        return {}
    scored, hits = held_out.to_lists(listed)[held_out.is_scored], held_out.hits
    return with_interval("ndcg_at_10", ranking.ndcg(scored, hits)) | {
        "users": len(scored),
        "recall_at_10": float(ranking.recall(scored, hits).mean()),
        "hit_rate_at_10": float(ranking.hit_rate(scored, hits).mean()),
    }
