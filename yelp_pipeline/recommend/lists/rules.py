"""The rules on stars, chains and variety, applied to a recommender's ranking."""

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import cumcount, pair_keys

# At a variety of 1, each earlier restaurant of a cuisine moves the next one down this many places.
PLACES_PER_REPEAT = 40


def apply_rules(
    ranked: pd.DataFrame,
    chains: np.ndarray,
    cuisines: np.ndarray,
    variety: float,
    keep: int,
    is_low: np.ndarray,
) -> pd.DataFrame:
    """Keep one branch of each chain, spread out the cuisines, and `rank` each user's top `keep`.

    `ranked` holds each user's rows together, best first. Only their order counts, so that the
    setting means the same on any scale of scores. A row without a finite score is dropped, and
    those that `is_low` marks come after all the others.
    """
    users, businesses = ranked["user"].to_numpy(), ranked["business"].to_numpy()
    rows = np.flatnonzero(np.isfinite(ranked["score"].to_numpy()))
    list_start = np.arange(len(rows)) - cumcount(users[rows])
    rows = rows[np.argsort(2 * list_start + is_low[rows], kind="stable")]
    rows = rows[count_earlier(users[rows], chains[businesses[rows]]) == 0]
    users = users[rows]

    place = cumcount(users)
    repeats = count_earlier(users, cuisines[businesses[rows]])
    moved = place + variety * PLACES_PER_REPEAT * repeats
    moved += is_low[rows] * (moved.max(initial=0) + 1)
    list_start = np.arange(len(rows)) - place
    order = np.argsort(list_start * (moved.max(initial=0) + 1) + moved, kind="stable")
    kept = place < keep
    return ranked.take(rows[order][kept]).assign(rank=(place[kept] + 1).astype(np.int8))


def count_earlier(users: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, how many of the same user's earlier rows have its label."""
    keys = pair_keys(users, labels)
    order = np.argsort(keys, kind="stable")
    repeats = np.empty(len(keys), np.int64)
    repeats[order] = cumcount(keys[order])
    return repeats
