"""The thesis's recommender (section 5.2): a bias baseline, corrected by similar restaurants."""

from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numba import njit

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.ratings import (
    UserRatings,
    damped_means,
    top_recommendations,
)
from yelp_pipeline.restaurants.neighbours import Neighbours
from yelp_pipeline.restaurants.pearson import pearson_neighbours
from yelp_pipeline.restaurants.profiles import Profiler
from yelp_pipeline.settings.lists import NeighbourOrder


@dataclass(frozen=True)
class ItemKNNOptions:
    order: NeighbourOrder = "adjusted"
    favourites: int = 5
    """The thesis's c."""
    neighbours: int = 10
    """The thesis's k, for both the list and the prediction."""
    reach: int = 200
    """How many neighbours of a restaurant are kept, among which a user's k are sought."""
    shrinkage: float = 5
    """Reviews at the overall mean that are added to each bias. The thesis has none."""


@dataclass(frozen=True)
class BiasBaseline:
    """The overall mean, plus the user's and the restaurant's departures from it."""

    user_bias: np.ndarray
    restaurant_mean: np.ndarray

    @classmethod
    def fit(cls, ratings: UserRatings, shrinkage: float) -> Self:
        mean = ratings.stars.sum() / max(len(ratings.stars), 1)
        excess = ratings.stars - mean
        return cls(
            damped_means(ratings.users, excess, len(ratings.starts) - 1, shrinkage),
            damped_means(ratings.businesses, excess, len(ratings.metros), shrinkage) + mean,
        )

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        return self.user_bias[users] + self.restaurant_mean[businesses]


@dataclass(frozen=True)
class Neighbourhood:
    """The model on one set of ratings. It has no parameters that outlive them."""

    options: ItemKNNOptions
    ratings: UserRatings
    baseline: BiasBaseline
    neighbours: Neighbours

    @classmethod
    def fit(cls, ratings: UserRatings, options: ItemKNNOptions) -> Self:
        rows = ratings.users, ratings.businesses, ratings.stars
        neighbours = pearson_neighbours(*rows, len(ratings.metros), options.reach)
        return cls(options, ratings, BiasBaseline.fit(ratings, options.shrinkage), neighbours)

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """The user-adjusted prediction, neither rounded nor clipped. Quickest in order of user."""
        ratings, near = self.ratings, self.neighbours
        corrections = _corrections(
            users.astype(np.int32),
            businesses.astype(np.int32),
            (ratings.starts, ratings.businesses, ratings.stars),
            (self.baseline.user_bias, self.baseline.restaurant_mean),
            (near.businesses, near.similarity),
            self.options.neighbours,
        )
        return self.baseline.stars(users, businesses) + corrections

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        """The c x k list: the nearest neighbours of each user's favourites, best first."""
        ratings, options = self.ratings, self.options
        seeds = ratings.favourites(users, metros, options.favourites)
        origins, of_seed = np.unique(seeds["business"], return_inverse=True)
        found = ratings.around(users, seeds, self._nearest_candidates(origins)[of_seed])
        businesses = found["business"].to_numpy()
        if options.order == "mean":
            return top_recommendations(found, self.baseline.restaurant_mean[businesses], depth)
        return top_recommendations(found, self.stars(found["user"].to_numpy(), businesses), depth)

    def _nearest_candidates(self, origins: np.ndarray) -> np.ndarray:
        """Each restaurant's k nearest among those that are open and in its metro."""
        near, metros = self.neighbours.businesses[origins], self.ratings.metros
        usable = (
            (near >= 0) & self.ratings.is_candidate[near] & (metros[near] == metros[origins, None])
        )
        first = np.argsort(~usable, axis=1, kind="stable")[:, : self.options.neighbours]
        return np.take_along_axis(np.where(usable, near, -1), first, axis=1)


def whole_stars(predicted: np.ndarray) -> np.ndarray:
    """The nearest of 1 to 5 stars, with halves going up."""
    return np.clip(np.floor(predicted + 0.5), 1, 5).astype(np.int8)


@njit(cache=True, nogil=True)
def _corrections(
    users: np.ndarray,
    businesses: np.ndarray,
    ratings: tuple[np.ndarray, np.ndarray, np.ndarray],
    baseline: tuple[np.ndarray, np.ndarray],
    neighbours: tuple[np.ndarray, np.ndarray],
    k: int,
) -> np.ndarray:
    """The baseline's mean error, weighted by similarity, on the k nearest that the user rated."""
    (starts, rated, stars), (user_bias, restaurant_mean) = ratings, baseline
    nearest, similarity = neighbours
    corrections = np.zeros(len(users))
    rater, error = np.full(len(nearest), -1), np.zeros(len(nearest))
    for pair, user in enumerate(users):
        if pair == 0 or user != users[pair - 1]:
            for row in range(starts[user], starts[user + 1]):
                rater[rated[row]] = user
                error[rated[row]] = stars[row] - user_bias[user] - restaurant_mean[rated[row]]
        total, weight, used = 0.0, 0.0, 0
        for place, other in enumerate(nearest[businesses[pair]]):
            if other < 0 or used == k:
                break
            if rater[other] == user:
                total += similarity[businesses[pair], place] * error[other]
                weight += similarity[businesses[pair], place]
                used += 1
        corrections[pair] = total / weight if used else 0
    return corrections


@dataclass(frozen=True)
class ItemKNN(Recommender):
    name = "item_neighbours"

    options: ItemKNNOptions
    fitted: Neighbourhood | None = None

    @classmethod
    def train(cls, evidence: Evidence, profiler: Profiler, until: date) -> Self:
        return cls(ItemKNNOptions(order=evidence.settings.lists.neighbour_order))

    def at(self, evidence: Evidence, profiler: Profiler, day: date) -> Self:
        ratings = UserRatings.before(evidence.snapshot, day)
        return replace(self, fitted=Neighbourhood.fit(ratings, self.options))

    @property
    def model(self) -> Neighbourhood:
        assert self.fitted, "Call `at` or `load` first."
        return self.fitted

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        return self.model.recommend(users, metros, depth)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        users, baseline = np.full(len(businesses), user), self.model.baseline
        parts = {"restaurant's mean stars": baseline.restaurant_mean[businesses]}
        if self.options.order == "adjusted":
            parts["user's generosity"] = baseline.user_bias[users]
            predicted = self.model.stars(users, businesses)
            parts["similar restaurants"] = predicted - baseline.stars(users, businesses)
        return pd.DataFrame(parts, index=businesses)

    def save(self, folder: Path) -> None:
        write_json(folder / "options.json", asdict(self.options))
        for name in PARTS:
            save_arrays(getattr(self.model, name), folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        options = ItemKNNOptions(**read_json(folder / "options.json"))
        parts: dict[str, Any] = {
            name: load_arrays(kind, folder / name) for name, kind in PARTS.items()
        }
        return cls(options, Neighbourhood(options, **parts))


PARTS: dict[str, type] = {
    "ratings": UserRatings,
    "baseline": BiasBaseline,
    "neighbours": Neighbours,
}
