"""Each user's best restaurants by the first stage, from the whole of their metro."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.recommend.recommenders.ranker.covisitation import Columns
from yelp_pipeline.recommend.recommenders.ranker.features import LINKS, NEARNESS, UserBatch
from yelp_pipeline.recommend.recommenders.ranker.kernels import add_weighted, best_columns

# BLAS repacks the catalogue for each product, so the more features, the more users a product takes.
# What is then added to it goes a few users at a time, whose scores stay in the processor's cache.
LEAST_USERS, MOST_USERS = 12, 240
SCORES_AT_ONCE = 250_000


def retrieve(batch: UserBatch, weights: dict[str, np.ndarray], count: int) -> np.ndarray:
    """A row for each user, best first, with -1 where the metro has no more that are new to them.

    `weights` has a column for each feature to be used. Verdicts on chains and friends' likes are
    rare, and wait for the second stage. Users of one metro should stand together.
    """
    found = np.full((len(batch.users), count), -1)
    left, right = _factors(batch, weights)
    own = {name: frozen(weight[:, 0], np.float32) for name, weight in weights.items()}
    places, reviewed = batch.state.places, batch.reviewed
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(batch.metros)) + 1), len(found)]):
        columns = Columns(places.candidate_pool(batch.metros[first]), batch.restaurant_count)
        layout = batch.lay_out(columns.businesses[None].clip(0))
        offered = np.hstack([each.take(columns.businesses, axis=0) for each in right]).T
        for rows, scores in _products(left, offered, first, last):
            added = batch.near(layout, rows) if own.keys() & NEARNESS else {}
            if LINKS in own:
                linked = batch.linked(columns, rows)
                added[LINKS] = np.log(linked, out=linked)
            for name, values in added.items():
                if name in own:
                    add_weighted(scores, values, own[name][rows])
            seen = slice(reviewed.starts[rows.start], reviewed.starts[rows.stop])
            cells = reviewed.row[seen] - rows.start, columns.places[reviewed.business[seen]]
            scores[cells] = scores[:, -1] = -np.inf
            found[rows] = columns.businesses[best_columns(scores, count)]
    return found


def _products(
    left: np.ndarray, right: np.ndarray, first: int, last: int
) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows `first` to `last` of `left @ right`, a few at a time."""
    depth, width = right.shape
    size = min(LEAST_USERS * (1 + depth // 8), MOST_USERS)
    step = max(LEAST_USERS, SCORES_AT_ONCE // width)
    product = np.empty((size, width), np.float32)
    for start in range(first, last, size):
        # Always as many rows, since BLAS rounds differently for other shapes.
        np.matmul(left[start : start + size], right, out=product)
        wanted = product[: last - start]
        for at in range(0, len(wanted), step):
            part = wanted[at : at + step]
            yield slice(start + at, start + at + len(part)), part


def _factors(
    batch: UserBatch, weights: dict[str, np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Traits and matches are all products, so one multiplication of matrices scores them."""
    places = batch.state.places
    traits = zip(places.trait_names, places.traits, strict=True)
    pairs = {name: (np.float32(1), trait[:, None]) for name, trait in traits} | batch.matches
    used = [name for name in pairs if name in weights]
    left = np.hstack([weights[name] * pairs[name][0] for name in used])
    return np.pad(left, [(0, MOST_USERS), (0, 0)]), [pairs[name][1] for name in used]
