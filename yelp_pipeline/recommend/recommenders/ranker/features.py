"""The features of a user with a restaurant. Each is declared once, for both stages.

There are item features (`item_features.py`), dot products (`embeddings.py`) and `PAIR_FEATURES`.
A name is `group/feature`, and saved models refer to their features by name.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.evaluation.ranking import values_at
from yelp_pipeline.recommend.recommenders.ranker.arrays import csr_heads
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.covisitation import ColumnIndex, neighbour_scores
from yelp_pipeline.recommend.recommenders.ranker.proximity import RADII, proximity
from yelp_pipeline.recommend.recommenders.ranker.restaurants import RestaurantFeatures
from yelp_pipeline.snapshot.tables import LIKED_STARS

# Added before the logarithm, so it sets the penalty for sharing no visitors.
COVISITATION_FLOOR = 5e-5
MEAN_STARS, MAX_CHAIN_RATING = 3.7, 2
VISITS_PER_FRIEND = 8

Columns = Iterable[np.ndarray]


@dataclass(frozen=True)
class Candidates:
    """The restaurants that pair features are computed for."""

    restaurants: RestaurantFeatures
    businesses: np.ndarray
    """A row for each user, or in retrieval a single row for all users."""
    pool: ColumnIndex | None = None
    """In retrieval, the index of that single row."""

    @cached_property
    def positions(self) -> np.ndarray:
        return frozen(self.restaurants.imputed_position[self.businesses].swapaxes(1, 2), np.float32)

    @cached_property
    def popularity(self) -> np.ndarray:
        return self.restaurants.feature("popularity/this_year")[self.businesses]


class PairFeature(NamedTuple):
    names: tuple[str, ...]
    compute: Callable[[UserBatch, slice, Candidates], Columns]
    """For a slice of the batch's users, a float32 array of users by candidates for each name."""
    in_retrieval: bool = True
    """False keeps it out of the retrieval logit, where it would be computed for the whole metro."""


def _proximity(batch: UserBatch, rows: slice, candidates: Candidates) -> Columns:
    """Log proximity at each radius, and times popularity, as people travel for a famous place."""
    indptr = batch.located_visits.indptr[rows.start : rows.stop + 1]
    near = proximity(indptr, *batch.weighted_positions, candidates.positions, floor=1)
    by_radius = dict(zip(RADII, np.log(near, out=near), strict=True))
    return *by_radius.values(), by_radius["district"] * candidates.popularity


def _covisitation(batch: UserBatch, rows: slice, candidates: Candidates) -> Columns:
    """The log of the item-item kNN score from the restaurants that the user visited."""
    visits, weights = batch.local_visits, batch.covisitation_weights
    visited = visits.indptr[rows.start : rows.stop + 1], visits.business, weights
    index = candidates.pool or ColumnIndex(np.unique(candidates.businesses), batch.restaurant_count)
    scores = neighbour_scores(batch.state.covisitation, *visited, index, COVISITATION_FLOOR)
    if not candidates.pool:
        scores = np.take_along_axis(scores, index.column_of[candidates.businesses], axis=1)
    return [np.log(scores, out=scores)]


def _chain_rating(batch: UserBatch, rows: slice, candidates: Candidates) -> Columns:
    """The sum of the user's stars above the mean, over the branches of the restaurant's chain."""
    visits, chain = batch.restaurant_visits, batch.restaurants.chain
    excess = np.where(visits.stars > 0, visits.stars - MEAN_STARS, 0).astype(np.float32)
    shape = len(visits), batch.restaurant_count
    by_chain = csr_array((excess, chain[visits.business], visits.indptr), shape, copy=True)
    rating = values_at(chain[candidates.businesses], by_chain[rows])
    return [rating.clip(-MAX_CHAIN_RATING, MAX_CHAIN_RATING)]


def _friends_likes(batch: UserBatch, rows: slice, candidates: Candidates) -> Columns:
    """The log count of likes among the newest visits of the user's active friends."""
    friends, count = batch.state.friends, batch.restaurant_count
    indptr, entries = csr_heads(friends.indptr, batch.users, len(friends.friend))
    theirs = batch.state.visits.of(friends.friend[entries], VISITS_PER_FRIEND)
    likes = theirs.where((theirs.stars >= LIKED_STARS) & (theirs.business < count))
    cells = np.ones(len(likes.business), np.float32), likes.business, likes.indptr[indptr]
    by_user = csr_array(cells, (len(batch.users), count))
    return [np.log1p(values_at(candidates.businesses, by_user[rows]))]


PAIR_FEATURES = [
    # These two are 0 for nearly every pair, so they would not repay their cost in retrieval.
    PairFeature(("chain/verdict",), _chain_rating, in_retrieval=False),
    PairFeature(("friends/likes",), _friends_likes, in_retrieval=False),
    PairFeature((*(f"place/{name}" for name in RADII), "place/district_by_fame"), _proximity),
    PairFeature(("visitors/links",), _covisitation),
]


def compute_features(
    batch: UserBatch, businesses: np.ndarray, for_retrieval: bool = False
) -> dict[str, np.ndarray]:
    """Every feature of each user with each restaurant in that user's row of `businesses`."""
    restaurants = batch.restaurants
    item_values = restaurants.features.take(businesses, axis=1)
    features = dict(zip(restaurants.feature_names.tolist(), item_values, strict=True))
    for name, (users, items) in batch.embedding_pairs.items():
        features[name] = np.einsum("ucd,ud->uc", items.take(businesses, axis=0), users)
    rows, candidates = slice(0, len(batch.users)), Candidates(restaurants, businesses)
    for each in PAIR_FEATURES:
        if each.in_retrieval or not for_retrieval:
            features.update(zip(each.names, each.compute(batch, rows, candidates), strict=True))
    return features
