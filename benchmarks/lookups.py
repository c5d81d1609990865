"""The accuracy of ranking at request time, on Phoenix's standard split.

To compare with the stored rows of another home: `-m benchmarks.lookups SOURCE HOME OTHER_HOME`.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import STANDARD_SPLIT, Bench, Row
from benchmarks.lists import TOP, Split, read_split
from yelp_pipeline.client import LiveRelease
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import ratio_interval

LIKES = 3
CUISINE_TARGET, VISITOR_TARGET = 1.25, 2


def accuracy(bench: Bench) -> Iterator[Row]:
    yield from compare(bench.phoenix, bench.phoenix_home, bench.phoenix_home)


def compare(source: Path, home: Path, peer_home: Path) -> Iterator[Row]:
    split = read_split(source, STANDARD_SPLIT, date.max)
    with LiveRelease(home) as live:
        yield asked_for_a_cuisine(live, split, peer_home)
        yield from visitors_with_likes(live, split)


def later_likes(live: LiveRelease, split: Split) -> pd.DataFrame:
    """Each with its cuisine: the one of its categories that most often stands alone."""
    restaurants = live.table("restaurants").set_index("business_id")["categories"]
    named = restaurants.map(lambda names: sorted({*names} - {"Restaurants"}))
    alone = Counter(names[0] for names in named if len(names) == 1)
    cuisines = named.map(lambda names: max(names, key=alone.__getitem__, default=None))
    users, businesses = (split.stars >= 4).nonzero()
    likes = pd.DataFrame(
        {"user_id": split.user_ids[split.users[users]], "liked": split.business_ids[businesses]}
    )
    return likes.assign(cuisine=likes["liked"].map(cuisines)).dropna()


def discounted_gain(listed: list[str], liked: str) -> float:
    return 1 / np.log2(listed.index(liked) + 2) if liked in listed[:TOP] else 0.0


def asked_for_a_cuisine(live: LiveRelease, split: Split, home: Path) -> Row:
    """The peer is what a release that cannot rank gives: its stored rows, then the popular list."""
    likes, lookup = later_likes(live, split), home / "published/current/lookup"
    restaurants = pd.read_parquet(lookup / "popular/catalogue.parquet")
    ids, categories = restaurants["business_id"], restaurants.set_index("business_id")["categories"]
    members = categories.explode().reset_index().groupby("categories")["business_id"].agg(set)
    user_ids = pd.read_parquet(lookup / "snapshot/users.parquet")["user_id"]
    shards = lookup.glob("lists_*/candidates.parquet")
    stored = pd.concat(map(pd.read_parquet, shards)).sort_values("rank")
    stored = stored["business"].map(ids).groupby(stored["user"].map(user_ids)).agg(list)
    popular = LiveRelease(home).table("popular_restaurants")["business_id"].tolist()
    popular = members.map(lambda wanted: [each for each in popular if each in wanted])
    visited = split.earlier.groupby("user_id")["business_id"].agg(set)

    gains = []
    for (user_id, cuisine), liked in likes.groupby(["user_id", "cuisine"])["liked"]:
        ours = listed(live, user_id, category=cuisine)
        known, seen = members[cuisine], visited[user_id]
        rows = dict.fromkeys([*stored[user_id], *popular[cuisine]])
        peer = [each for each in rows if each in known and each not in seen]
        gains += [(user_id, *(discounted_gain(by, each) for by in (ours, peer))) for each in liked]
    table = pd.DataFrame(gains).set_index(0)
    work = f"Asked for the cuisine of a later like, discounted gain of {len(table):,} likes"
    by_user = table.groupby(level=0).sum().to_numpy().T
    return compared(work, table.mean(), by_user, "Stored rows, then popular", CUISINE_TARGET)


def visitors_with_likes(live: LiveRelease, split: Split) -> Iterator[Row]:
    """Each user with three earlier likes comes as a visitor, and names them and nothing else."""
    likes = split.earlier.query("stars >= 4").drop_duplicates(["user", "business"])
    popular = live.table("popular_restaurants")["business_id"].tolist()[: TOP + LIKES]
    orders = {"latest": likes.sort_values("age"), "random": likes.sample(frac=1, random_state=0)}
    for kind, ordered in orders.items():
        named = ordered.groupby("user")["business_id"].agg(lambda ids: list(ids)[:LIKES])
        named = named[named.map(len) == LIKES].reindex(split.users[split.is_scored]).dropna()
        liked = split.stars[np.searchsorted(split.users, named.index)] >= 4
        ours = [listed(live, None, like=ids) for ids in named]
        peer = [[each for each in popular if each not in ids][:TOP] for ids in named]
        numbers = (split.business_ids.get_indexer(np.ravel(each)) for each in (ours, peer))
        scores = np.array([ranking.ndcg(each.reshape(-1, TOP), liked) for each in numbers])
        work = f"A visitor who names three {kind} likes, NDCG@10 of {len(named):,} users"
        yield compared(work, scores.mean(axis=1), scores, "The popular list", VISITOR_TARGET)


def listed(live: LiveRelease, user_id: str | None, **options: object) -> list[str]:
    rows = live.recommend(user_id, top=TOP, **options)["recommendations"]
    return [row["business_id"] for row in rows]


def compared(work: str, means: np.ndarray, by_user: np.ndarray, peer: str, target: float) -> Row:
    (ours, theirs), (ratio, low, high) = means, ratio_interval(tuple(by_user))
    figure = f"{ours:.4f}: {ratio:.2f} times ({low:.2f} to {high:.2f})"
    return Row(work, figure, f"{peer}: {theirs:.4f}", f"{target} times", ratio >= target)


if __name__ == "__main__":
    for row in compare(*map(Path, sys.argv[1:])):
        print(f"{row.work}: {row.ours}. {row.peer}{'' if row.met else ' MISSED'}")
