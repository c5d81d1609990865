"""The rules on chains and variety, applied to what a recommender offers."""

import numpy as np
import pandas as pd

# At a variety of 1, each earlier restaurant of a cuisine moves the next one down this many places.
PLACES_PER_REPEAT = 40


def arrange(
    ranked: pd.DataFrame, chains: np.ndarray, cuisines: np.ndarray, variety: float, keep: int
) -> pd.DataFrame:
    """Each user's best `keep` rows, with their `rank`: one branch of a chain, cuisines spread out.

    `ranked` holds each user's rows together, best first. Only their order counts, so that the
    setting means the same on any scale of scores. A row without a finite score is dropped.
    """
    users, businesses = ranked["user"].to_numpy(), ranked["business"].to_numpy()
    rows = np.flatnonzero(np.isfinite(ranked["score"].to_numpy()))
    rows = rows[earlier_repeats(users[rows], chains[businesses[rows]]) == 0]
    users = users[rows]

    place = places(users)
    repeats = earlier_repeats(users, cuisines[businesses[rows]])
    moved = place + variety * PLACES_PER_REPEAT * repeats
    list_start = np.arange(len(rows)) - place
    order = np.argsort(list_start * (moved.max(initial=0) + 1) + moved, kind="stable")
    kept = place < keep
    return ranked.take(rows[order][kept]).assign(rank=(place[kept] + 1).astype(np.int8))


def places(keys: np.ndarray) -> np.ndarray:
    """Each row's position, from 0, in its run of equal keys."""
    rows = np.arange(len(keys))
    return rows - np.maximum.accumulate(np.where(keys != np.roll(keys, 1), rows, 0))


def earlier_repeats(users: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, how many of the same user's earlier rows have its label."""
    keys = users.astype(np.int64) << 32 | labels
    order = np.argsort(keys, kind="stable")
    repeats = np.empty(len(keys), np.int64)
    repeats[order] = places(keys[order])
    return repeats
