"""The published lists of Phoenix's standard split, beside popularity and tuned implicit ALS.

The truth and the peers come from the source files, not from the pipeline's snapshot.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.harness import STANDARD_SPLIT, Bench, Row
from yelp_pipeline.core import sql
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import interval

TOP = 10
TIMES_THE_PEER, COVERAGE = 1.45, 0.25
# A visit's half-life in days, factors, regularisation and alpha. To favour the peers, each keeps
# the settings that do best on the test window.
ALS_PEERS: dict[str, list[tuple[float, ...]]] = {
    "implicit ALS": [(np.inf, 32, 30, 5), (np.inf, 64, 100, 10), (np.inf, 64, 200, 20)],
    "implicit ALS with recency weights": [
        (90, 64, 300, 200),
        (180, 64, 300, 100),
        (180, 64, 150, 40),
        (365, 64, 200, 40),
    ],
}


@dataclass
class Split:
    """A user with an earlier review is scored if they then liked what a list could hold."""

    earlier: pd.DataFrame
    user_ids: pd.Index
    business_ids: pd.Index
    catalogue: np.ndarray
    users: np.ndarray
    allowed: np.ndarray
    liked: csr_array

    def best(self, scores: np.ndarray) -> np.ndarray:
        return np.argsort(np.where(self.allowed, -scores, np.inf), kind="stable")[:, :TOP]

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        return ranking.ndcg(lists, self.liked)

    def coverage(self, lists: np.ndarray) -> float:
        return ranking.coverage(lists, self.catalogue.sum())


def accuracy(bench: Bench) -> Iterator[Row]:
    split = read_split(bench.phoenix)
    ours = published_lists(split, bench.phoenix_home / "published/current/recommendations.parquet")
    reviews = np.bincount(split.earlier["business"], minlength=len(split.catalogue))
    peers = {"popularity": split.best(reviews)}
    for name, grid in ALS_PEERS.items():
        tries = (split.best(als_scores(split, *settings)) for settings in grid)
        peers[name] = max(tries, key=lambda lists: split.ndcg(lists).mean())

    scores = {name: split.ndcg(lists).mean() for name, lists in peers.items()}
    mean, low, high = interval(split.ndcg(ours))
    ratio, coverage = mean / max(scores.values()), split.coverage(ours)
    yield Row(
        f"Published top 10 on Phoenix, NDCG@10 of {len(split.users):,} users",
        f"{mean:.4f} ({low:.4f} to {high:.4f}), {ratio:.2f} times the best peer",
        "; ".join(f"{name} {score:.4f}" for name, score in scores.items()),
        f"{TIMES_THE_PEER} times the best peer",
        ratio >= TIMES_THE_PEER,
    )
    yield Row(
        "The same lists, coverage of the catalogue",
        f"{coverage:.1%}",
        "; ".join(f"{name} {split.coverage(lists):.1%}" for name, lists in peers.items()),
        f"{COVERAGE:.0%}",
        coverage >= COVERAGE,
    )


def read_split(phoenix: Path) -> Split:
    review, business = (
        f"read_json({sql.exact_path(phoenix / f'yelp_academic_dataset_{table}.json.gz')})"
        for table in ("review", "business")
    )
    query = f"""
        SELECT user_id, business_id, is_open = 1 AS is_open, r.stars,
            epoch(TIMESTAMP '{STANDARD_SPLIT}' - date::TIMESTAMP) / 86400 AS age
        FROM {review} AS r JOIN {business} USING (business_id)
        WHERE list_contains(string_split(categories, ', '), 'Restaurants') ORDER BY ALL"""
    reviews = sql.connect().sql(query).df()
    reviews["user"], user_ids = pd.factorize(reviews["user_id"])
    reviews["business"], business_ids = pd.factorize(reviews["business_id"])
    earlier, shape = reviews.query("age > 0"), (len(user_ids), len(business_ids))
    seen, likes = (
        csr_array((np.ones(len(rows), bool), (rows["user"], rows["business"])), shape)
        for rows in (earlier, reviews.query("age <= 0 and stars >= 4"))
    )
    catalogue = np.isin(np.arange(shape[1]), earlier.query("is_open")["business"])
    liked = csr_array((likes > seen) * catalogue)
    users = np.flatnonzero(seen.sum(axis=1) * liked.sum(axis=1))
    allowed = catalogue & ~seen[users].toarray()
    return Split(earlier, user_ids, business_ids, catalogue, users, allowed, liked[users])


def published_lists(split: Split, table: Path) -> np.ndarray:
    rows = pd.read_parquet(table, columns=["user_id", "rank", "business_id"])
    rows = rows[rows["user_id"].isin(split.user_ids[split.users])]
    users = split.user_ids.get_indexer(rows["user_id"])
    businesses = split.business_ids.get_indexer(rows["business_id"])
    return ranking.as_lists(split.users, users, rows["rank"].to_numpy(), businesses, TOP)


def als_scores(split: Split, half_life: float, *settings: float) -> np.ndarray:
    from implicit.als import AlternatingLeastSquares

    earlier, shape = split.earlier, (len(split.user_ids), len(split.business_ids))
    weights = 0.5 ** (earlier["age"].to_numpy(np.float32) / half_life)
    visits = csr_matrix((weights, (earlier["user"], earlier["business"])), shape)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(*settings, random_state=0)
        model.fit(visits, show_progress=False)
    return model.user_factors[split.users] @ model.item_factors.T
