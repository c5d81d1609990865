"""Lists made on an earlier day, beside popularity, against what their users did next."""

import re
from datetime import date
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from yelp_pipeline.core import sql
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import interval
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.learning.model import Measurement
from yelp_pipeline.learning.plots import LETTER_INCHES, canvas
from yelp_pipeline.recommend.lists.audience import find_audience
from yelp_pipeline.recommend.lists.builder import SCHEMA, ListBuilder, fill_up
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.snapshot.tables import Snapshot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_USERS = 20_000
MOST_SLICES = 12
HISTORIES = {"0": 0, "1": 1, "2_to_4": 2, "5_to_19": 5, "20_or_more": 20}
MOST_REVIEWED = "SELECT * REPLACE (reviews::FLOAT AS popularity) FROM catalogue"


def measure_lists(builder: ListBuilder, snapshot: Snapshot, since: date) -> Measurement:
    """Score lists made on `since`, for the users who then liked something that could be in them."""
    state = builder.state
    users, stars = later_stars(state, snapshot, since)
    if not len(users):
        return Measurement(np.empty(0), np.empty(0))
    audience = find_audience(state)
    audience = audience[audience["user"].isin(users)]
    ours = to_lists(users, builder.make(audience))
    plain = to_lists(users, fill_up(state, users, SCHEMA.empty_table(), MOST_REVIEWED))

    likes = (stars >= LIKED).count_nonzero(axis=1) > 0
    if not likes.any():
        return Measurement(np.empty(0), np.empty(0))
    scores, baseline = (ranking.ndcg(each[likes], stars[likes] >= LIKED) for each in (ours, plain))
    slices = label_users(state, audience[likes])
    metrics = summarise(ours, stars, state) | {"users": float(len(scores))}
    metrics |= {f"popularity/{k}": v for k, v in summarise(plain, stars, state).items()}
    by_slice = compare_slices(scores, baseline, slices)
    for name, row in by_slice.iterrows():
        metrics |= {f"{name}/{figure}": float(value) for figure, value in row.items()}
    return Measurement(scores, baseline, slices, metrics, {"ndcg_by_slice": plot(by_slice)})


def later_stars(state: ListState, snapshot: Snapshot, since: date) -> tuple[np.ndarray, csr_array]:
    """Users with a later visit that a list could have held, and a row of their stars for each."""
    with state.connect() as connection:
        later = snapshot.reviews.iloc[snapshot.in_scope_between(since, snapshot.as_of)]
        connection.register("later_reviews", later)
        visits = connection.sql(sql.script(__file__, "later")).df()
    users, rows = np.unique(visits["user"], return_inverse=True)
    shape = len(users), snapshot.restaurant_count
    stars = csr_array((visits["stars"], (rows, visits["business"])), shape=shape)
    sample = np.sort(np.random.default_rng(0).permutation(len(users))[:MAX_USERS])
    return users[sample], stars[sample]


def to_lists(users: np.ndarray, rows: pa.Table) -> np.ndarray:
    listed, ranks, businesses = (rows[name].to_numpy() for name in ("user", "rank", "business"))
    return ranking.as_lists(users, listed, ranks, businesses, LIST_LENGTH)


def summarise(lists: np.ndarray, stars: csr_array, state: ListState) -> dict[str, float]:
    """Every measure with its interval. Satisfaction also counts the users who liked nothing."""
    likes = (stars >= LIKED).count_nonzero(axis=1) > 0
    scored, liked = lists[likes], stars[likes] >= LIKED
    figures = {
        "ndcg_at_10": ranking.ndcg(scored, liked),
        "recall_at_10": ranking.recall(scored, liked),
        "hit_rate_at_10": ranking.hit_rate(scored, liked),
        "satisfaction": ranking.satisfaction(lists, stars),
        "diversity": ranking.diversity(scored, category_vectors(state)),
        "list_overlap": ranking.list_overlap(scored),
    }
    metrics = {
        "coverage": ranking.coverage(scored, state.column("catalogue", "is_candidate").sum()),
        "satisfaction_visits": float(len(figures["satisfaction"])),
    }
    for name, values in figures.items():
        metrics |= with_interval(name, values)
    return metrics


def with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    names = name, f"{name}_low", f"{name}_high"
    return dict(zip(names, interval(values), strict=True)) if len(values) else {}


def category_vectors(state: ListState) -> csr_array:
    """Unit vectors of the categories that tell restaurants apart: the same for every version."""
    tags = state.tables["catalogue"]["categories"].combine_chunks()
    owners, names = tags.value_parent_indices().to_numpy(), tags.flatten().dictionary_encode()
    shape = len(tags), len(names.dictionary)
    members = csr_array((np.ones(len(owners), bool), (owners, names.indices.to_numpy())), shape)
    members = members[:, members.sum(axis=0) < len(tags)]
    return csr_array(members / np.sqrt(np.maximum(members.sum(axis=1), 1))[:, None])


def label_users(state: ListState, audience: pd.DataFrame) -> dict[str, np.ndarray]:
    metros, first = np.unique(state.column("catalogue", "metro"), return_index=True)
    names = state.column("catalogue", "metro_name")[first]
    users, visitors = audience["user"].to_numpy(), state.column("visited", "user")
    visits = np.searchsorted(visitors, users, "right") - np.searchsorted(visitors, users)
    return {
        "metro": names[np.searchsorted(metros, audience["metro"])].astype(str),
        "history": np.array(list(HISTORIES))[np.digitize(visits, list(HISTORIES.values())) - 1],
    }


def compare_slices(
    scores: np.ndarray, baseline: np.ndarray, slices: dict[str, np.ndarray]
) -> pd.DataFrame:
    """NDCG beside popularity's, for the largest metros and each length of history."""
    present = {
        "metro": pd.Series(slices["metro"]).value_counts().index[:MOST_SLICES],
        "history": [label for label in HISTORIES if label in slices["history"]],
    }
    rows = {}
    for kind, labels in present.items():
        for label in labels:
            chosen = slices[kind] == label
            name = re.sub("[^a-z0-9]+", "_", label.lower()).strip("_") or "unnamed"
            rows[f"{kind}/{name}"] = with_interval("ndcg_at_10", scores[chosen]) | {
                "popularity_ndcg_at_10": baseline[chosen].mean(),
                "users": chosen.sum(),
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def plot(by_slice: pd.DataFrame) -> "Figure":
    labels = [
        f"{name.replace('/', ': ').replace('_', ' ')} ({users:,} users)"
        for name, users in by_slice["users"].items()
    ]
    left = 0.4 + LETTER_INCHES * max(map(len, labels))
    figure, axes = canvas(left + 4.5, 1.2 + 0.3 * len(labels), left)
    axes.hlines(labels, by_slice["ndcg_at_10_low"], by_slice["ndcg_at_10_high"])
    axes.plot(by_slice["ndcg_at_10"], labels, "o", label="lists, with 95% interval")
    axes.plot(by_slice["popularity_ndcg_at_10"], labels, "x", color="grey", label="popularity")
    axes.set(xlabel="NDCG@10", xlim=(0, None))
    axes.invert_yaxis()
    figure.legend(loc="upper center", ncols=2, frameon=False)
    return figure
