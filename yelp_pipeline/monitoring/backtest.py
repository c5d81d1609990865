"""How earlier releases did on the reviews that have come since."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core import sql
from yelp_pipeline.core.home import Home
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.recommend.evaluate import with_interval
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.release.reader import Release
from yelp_pipeline.snapshot.tables import Snapshot

NEWEST_RELEASES = 5
SCORED_TABLES = "recommendations", "restaurants"


def later_scores(home: Home, snapshot: Snapshot) -> list[dict[str, Any]]:
    """A score for each release that was lately live, if its users have liked anything since."""
    served = Journal.read(home).history[-NEWEST_RELEASES:]
    earlier = [
        release
        for release in Release.all(home)
        if release.id in served and release.manifest["as_of"] < str(snapshot.as_of)
    ]
    return [
        {"release_id": release.id, "as_of": release.manifest["as_of"], "metrics": metrics}
        for release in earlier
        if release.is_whole(*SCORED_TABLES) and (metrics := score_release(release, snapshot))
    ]


def score_release(release: Release, snapshot: Snapshot) -> dict[str, float]:
    connection = snapshot.connect()
    for table in SCORED_TABLES:
        sql.add_view(connection, f"served_{table}", release.parquet(table))
    connection.execute("SET VARIABLE since = ?::DATE", [release.manifest["as_of"]])
    connection.execute(sql.script(__file__, "backtest"))

    likes, rows = (connection.table(name).fetchnumpy() for name in ("likes", "listed"))
    users, owners = np.unique(likes["user"], return_inverse=True)
    if not len(users):
        return {}
    shape = len(users), snapshot.restaurant_count
    liked = csr_array((np.ones(len(owners)), (owners, likes["business"])), shape)
    listed, ranks, businesses = (np.asarray(rows[name]) for name in ("user", "rank", "business"))
    lists = ranking.as_lists(users, listed, ranks, businesses, LIST_LENGTH)
    return with_interval("ndcg_at_10", ranking.ndcg(lists, liked)) | {
        "users": len(users),
        "recall_at_10": float(ranking.recall(lists, liked).mean()),
        "hit_rate_at_10": float(ranking.hit_rate(lists, liked).mean()),
    }
