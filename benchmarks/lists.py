"""The published lists of both standard splits, beside popularity and tuned implicit ALS.

The truth and the peers come from the source files, not from the pipeline's snapshot.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, csr_matrix
from sklearn.cluster import DBSCAN
from threadpoolctl import threadpool_limits

from benchmarks.harness import STANDARD_SPLIT, Bench, Row, timed_command
from yelp_pipeline.core import sql
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import Interval, interval, ratio_interval

TOP = 10
METROS_WINDOW = date(2019, 9, 1), date(2020, 1, 1)
# The targets: NDCG as a multiple of the best peer's, and the share disappointed.
TARGETS, COVERAGE = {"Phoenix": (1.45, 0.08), "the metros": (1.35, 0.065)}, 0.25
# The peers recommend in the metro where a user has lately been most.
METRO_GAP_DEGREES, HALF_LIFE_DAYS = 0.3, 180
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
    """The users with an earlier review who then reviewed what a list could hold."""

    earlier: pd.DataFrame
    user_ids: pd.Index
    business_ids: pd.Index
    catalogue: np.ndarray
    users: np.ndarray
    allowed: np.ndarray
    stars: csr_array

    @property
    def is_scored(self) -> np.ndarray:
        return (self.stars >= 4).count_nonzero(axis=1) > 0

    def best(self, scores: np.ndarray) -> np.ndarray:
        return np.argsort(np.where(self.allowed, -scores, np.inf), kind="stable")[:, :TOP]

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        return ranking.ndcg(lists[self.is_scored], self.stars[self.is_scored] >= 4)

    def disappointed(self, lists: np.ndarray) -> Interval:
        given = ranking.values_at(lists, self.stars)
        return ratio_interval((np.isin(given, [1, 2]).sum(axis=1), (given > 0).sum(axis=1)))

    def coverage(self, lists: np.ndarray) -> float:
        return ranking.coverage(lists[self.is_scored], self.catalogue.sum())


def accuracy(bench: Bench) -> Iterator[Row]:
    phoenix = read_split(bench.phoenix, STANDARD_SPLIT, date.max)
    yield from compare("Phoenix", phoenix, bench.phoenix_home)
    source, home = bench.data / "metros", bench.work / "metros-split"
    timed_command("run", "--home", home, "--source", source, "--as-of", METROS_WINDOW[0])
    yield from compare("the metros", read_split(source, *METROS_WINDOW), home)


def compare(place: str, split: Split, home: Path) -> Iterator[Row]:
    ours = published_lists(split, home / "published/current/recommendations.parquet")
    earlier, count = split.earlier, len(split.catalogue)
    recent_likes = (earlier["stars"] >= 4) * 0.5 ** (earlier["age"] / HALF_LIFE_DAYS)
    peers = {
        "popularity": split.best(np.bincount(earlier["business"], minlength=count)),
        "recent likes": split.best(np.bincount(earlier["business"], recent_likes, count)),
    }
    for name, grid in ALS_PEERS.items():
        tries = (split.best(als_scores(split, *settings)) for settings in grid)
        peers[name] = max(tries, key=lambda lists: split.ndcg(lists).mean())

    scores = {name: split.ndcg(lists).mean() for name, lists in peers.items()}
    mean, low, high = interval(split.ndcg(ours))
    ratio, coverage = mean / max(scores.values()), split.coverage(ours)
    share, (times_the_peer, max_share) = split.disappointed(ours), TARGETS[place]
    yield Row(
        f"Published top 10 on {place}, NDCG@10 of {split.is_scored.sum():,} users",
        f"{mean:.4f} ({low:.4f} to {high:.4f}), {ratio:.2f} times the best peer",
        "; ".join(f"{name} {score:.4f}" for name, score in scores.items()),
        f"{times_the_peer} times the best peer",
        ratio >= times_the_peer,
    )
    yield Row(
        "The same lists, share of the visits to them that got 1 or 2 stars",
        "{:.1%} ({:.1%} to {:.1%})".format(*share),
        "; ".join(f"{name} {split.disappointed(lists).mean:.1%}" for name, lists in peers.items()),
        f"{max_share:.1%} or less",
        share.mean <= max_share,
    )
    yield Row(
        "The same lists, coverage of the catalogue",
        f"{coverage:.1%}",
        "; ".join(f"{name} {split.coverage(lists):.1%}" for name, lists in peers.items()),
        f"{COVERAGE:.0%}",
        coverage >= COVERAGE,
    )


def read_split(source: Path, start: date, stop: date) -> Split:
    review, business = (
        f"read_json({sql.exact_path(source / f'yelp_academic_dataset_{table}.json.gz')})"
        for table in ("review", "business")
    )
    query = f"""
        SELECT user_id, business_id, is_open = 1 AS is_open, r.stars, latitude, longitude,
            epoch(TIMESTAMP '{start}' - date::TIMESTAMP) / 86400 AS age
        FROM {review} AS r JOIN {business} USING (business_id)
        WHERE list_contains(string_split(categories, ', '), 'Restaurants')
            AND date::TIMESTAMP < '{stop}' ORDER BY ALL"""
    reviews = sql.connect().sql(query).df()
    reviews["user"], user_ids = pd.factorize(reviews["user_id"])
    reviews["business"], business_ids = pd.factorize(reviews["business_id"])
    earlier, shape = reviews.query("age > 0"), (len(user_ids), len(business_ids))
    later = reviews.query("age <= 0").groupby(["user", "business"], as_index=False)["stars"].max()
    weights = 0.5 ** (earlier["age"] / HALF_LIFE_DAYS)
    seen = csr_array((weights, (earlier["user"], earlier["business"])), shape)
    stars = csr_array((later["stars"], (later["user"], later["business"])), shape)
    catalogue = np.isin(np.arange(shape[1]), earlier.query("is_open")["business"])
    stars = csr_array((stars - stars * (seen > 0)) * catalogue)
    users = np.flatnonzero(seen.sum(axis=1) * stars.sum(axis=1))

    positions = reviews.groupby("business")[["latitude", "longitude"]].first()
    metro = DBSCAN(METRO_GAP_DEGREES, min_samples=1).fit_predict(positions)
    home = (seen[users] @ np.eye(metro.max() + 1)[metro]).argmax(axis=1)
    allowed = catalogue & (seen[users].toarray() == 0) & (metro == home[:, None])
    return Split(earlier, user_ids, business_ids, catalogue, users, allowed, stars[users])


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
