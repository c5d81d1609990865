"""Item-based kNN with a bias baseline: the thesis's recommender (its section 5.2).

    baseline(u, i) = global mean + user bias + item bias
    stars(u, i)    = baseline(u, i) + sum(s(i, j) * (r(u, j) - baseline(u, j))) / sum(s(i, j))

s is the shrunk Pearson correlation, and j runs over the k nearest restaurants that u has rated.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import Arrays
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.learning.arrays import StoredAs, from_stored, load_arrays, save_arrays, to_stored
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.learning.weighting import group_means
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.ratings import UserRatings, top_recommendations
from yelp_pipeline.restaurants.pearson import pearson_neighbours
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.settings.lists import NeighbourOrder


@dataclass(frozen=True)
class ItemKNNParameters:
    order: NeighbourOrder = "adjusted"
    favourites: int = 5
    """The thesis's c."""
    neighbours: int = 10
    """The thesis's k, for both the list and the prediction."""
    stored_neighbours: Annotated[int, StoredAs("reach")] = 200
    """How many neighbours each restaurant keeps. The k that a user has rated come from these."""
    damping: Annotated[float, StoredAs("shrinkage")] = 5
    """Reviews at the overall mean that are added to each bias. The thesis has none."""

    def with_features(
        self, inputs: StepInputs, profiler: RestaurantProfiler, day: date
    ) -> "ItemKNN":
        return ItemKNN.fit(UserRatings.before(inputs.snapshot, day), self)


@dataclass(frozen=True)
class BiasBaseline:
    user_bias: np.ndarray
    restaurant_mean: np.ndarray
    """The global mean plus the item bias."""

    @classmethod
    def fit(cls, ratings: UserRatings, damping: float) -> Self:
        mean = ratings.stars.sum() / max(len(ratings.stars), 1)
        excess = ratings.stars - mean
        return cls(
            group_means(ratings.users, excess, len(ratings.indptr) - 1, damping, None),
            group_means(ratings.businesses, excess, len(ratings.metros), damping, None) + mean,
        )

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        return self.user_bias[users] + self.restaurant_mean[businesses]


@dataclass(frozen=True)
class ItemKNN(Recommender):
    name = "item_neighbours"

    parameters: ItemKNNParameters
    ratings: UserRatings
    baseline: BiasBaseline
    neighbours: ItemNeighbours

    @classmethod
    def train(
        cls, inputs: StepInputs, profiler: RestaurantProfiler, until: date
    ) -> ItemKNNParameters:
        """Nothing is learned: the biases and the neighbours are computed anew for each day."""
        return ItemKNNParameters(order=inputs.settings.lists.neighbour_order)

    @classmethod
    def fit(cls, ratings: UserRatings, parameters: ItemKNNParameters) -> Self:
        rows = ratings.users, ratings.businesses, ratings.stars
        neighbours = pearson_neighbours(*rows, len(ratings.metros), parameters.stored_neighbours)
        return cls(parameters, ratings, BiasBaseline.fit(ratings, parameters.damping), neighbours)

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """The user-adjusted prediction, neither rounded nor clipped. Sort by user for speed."""
        ratings, near = self.ratings, self.neighbours
        corrections = _corrections(
            (users.astype(np.int32), businesses.astype(np.int32)),
            (ratings.indptr, ratings.businesses, ratings.stars),
            (self.baseline.user_bias, self.baseline.restaurant_mean),
            (near.businesses, near.similarity),
            self.parameters.neighbours,
        )
        return self.baseline.stars(users, businesses) + corrections

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        """The c x k list: the nearest neighbours of each user's favourites, best first."""
        ratings, parameters = self.ratings, self.parameters
        seeds = ratings.favourites(users, metros, parameters.favourites)
        origins, of_seed = np.unique(seeds["business"], return_inverse=True)
        found = ratings.unvisited_neighbours(
            users, seeds, self._nearest_candidates(origins)[of_seed]
        )
        businesses = found["business"].to_numpy()
        if parameters.order == "mean":
            return top_recommendations(found, self.baseline.restaurant_mean[businesses], depth)
        return top_recommendations(found, self.stars(found["user"].to_numpy(), businesses), depth)

    def _nearest_candidates(self, origins: np.ndarray) -> np.ndarray:
        """Each restaurant's k nearest among those that are open and in its metro."""
        near, metros = self.neighbours.businesses[origins], self.ratings.metros
        usable = (
            (near >= 0) & self.ratings.is_candidate[near] & (metros[near] == metros[origins, None])
        )
        first = np.argsort(~usable, axis=1, kind="stable")[:, : self.parameters.neighbours]
        return np.take_along_axis(np.where(usable, near, -1), first, axis=1)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        users, baseline = np.full(len(businesses), user), self.baseline
        parts = {"restaurant's mean stars": baseline.restaurant_mean[businesses]}
        if self.parameters.order == "adjusted":
            parts["user's generosity"] = baseline.user_bias[users]
            predicted = self.stars(users, businesses)
            parts["similar restaurants"] = predicted - baseline.stars(users, businesses)
        return pd.DataFrame(parts, index=businesses)

    def save(self, folder: Path) -> None:
        write_json(folder / "options.json", to_stored(self.parameters))
        save_arrays(self, folder, without=["parameters"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        parameters = from_stored(ItemKNNParameters, read_json(folder / "options.json"))
        return load_arrays(cls, folder, parameters=parameters)


def whole_stars(predicted: np.ndarray) -> np.ndarray:
    """The nearest of 1 to 5 stars, with halves going up."""
    return np.clip(np.floor(predicted + 0.5), 1, 5).astype(np.int8)


@kernel(nogil=True)
def _corrections(
    pairs: Arrays, ratings: Arrays, baseline: Arrays, neighbours: Arrays, k: int
) -> np.ndarray:
    """The baseline's mean error, weighted by similarity, on the k nearest that the user rated."""
    (indptr, rated, stars), (user_bias, restaurant_mean) = ratings, baseline
    (users, businesses), (nearest, similarity) = pairs, neighbours
    corrections = np.zeros(len(users))
    rater, error = np.full(len(nearest), -1), np.zeros(len(nearest))
    for pair, user in enumerate(users):
        if pair == 0 or user != users[pair - 1]:
            for row in range(indptr[user], indptr[user + 1]):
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
