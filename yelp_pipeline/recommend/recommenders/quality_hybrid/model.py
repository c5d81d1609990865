"""The hybrid as a `Recommender`: restaurants similar to a seed, ordered by predicted stars."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import cumcount
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import from_stored, load_arrays, save_arrays, to_stored
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.quality_hybrid.autoencoder import Autoencoder
from yelp_pipeline.recommend.recommenders.quality_hybrid.estimator import (
    PreferenceMatrix,
    RatingEstimator,
    check_size,
)
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import HybridOptions, ReviewSignals
from yelp_pipeline.recommend.recommenders.ratings import UserRatings, top_recommendations
from yelp_pipeline.restaurants.content import content_neighbours
from yelp_pipeline.restaurants.profiles import RestaurantProfiler

# Kept beyond the pool's size, to stand in for the restaurants that a user has visited.
SPARE_NEIGHBOURS = 60


@dataclass(frozen=True)
class HybridParameters:
    options: HybridOptions
    autoencoders: dict[str, Autoencoder]

    def with_features(
        self, inputs: StepInputs, profiler: RestaurantProfiler, day: date
    ) -> "QualityHybrid":
        ratings, estimator = _fit(inputs, profiler, day, self.options, self.autoencoders)
        similar = content_neighbours(inputs, day, self.options.pool_size + SPARE_NEIGHBOURS)
        return QualityHybrid(estimator, ratings, similar)


@dataclass(frozen=True)
class QualityHybrid(Recommender):
    name = "quality_hybrid"

    estimator: RatingEstimator
    ratings: UserRatings
    similar: ItemNeighbours

    @classmethod
    def train(
        cls, inputs: StepInputs, profiler: RestaurantProfiler, until: date
    ) -> HybridParameters:
        lists = inputs.settings.lists
        options = HybridOptions(lists.pool_size, lists.opinion, lists.quality_use)
        return HybridParameters(options, _fit(inputs, profiler, until, options)[1].autoencoders)

    @cached_property
    def parameters(self) -> HybridParameters:  # type: ignore[override]
        return HybridParameters(self.estimator.options, self.estimator.autoencoders)

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        return self._from_seeds(users, self.ratings.favourites(users, metros, 1), depth)

    def recommend_like(self, users: np.ndarray, picked: np.ndarray, depth: int) -> pd.DataFrame:
        """Recommend around a restaurant that each user picked, and in that restaurant's metro."""
        seeds = pd.DataFrame({"slot": np.arange(len(users)), "business": picked})
        rated = seeds.merge(self.ratings.rows_of(users), "left", ["slot", "business"])
        seeds["stars"] = rated["stars"].fillna(0).astype(np.int8)
        return self._from_seeds(users, seeds, depth)

    def _from_seeds(self, users: np.ndarray, seeds: pd.DataFrame, depth: int) -> pd.DataFrame:
        found = self.ratings.unvisited_neighbours(
            users, seeds, self.similar.businesses[seeds["business"]]
        )
        pool = found[cumcount(found["slot"].to_numpy()) < self.estimator.options.pool_size]
        stars = self.estimator.stars(pool["user"].to_numpy(), pool["business"].to_numpy())
        return top_recommendations(pool, stars, depth)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        estimates = self.estimator.estimates(np.full(len(businesses), user), businesses)
        parts = {
            f"similar users' {name}s": each / len(estimates) for name, each in estimates.items()
        }
        return pd.DataFrame(parts, index=businesses)

    def save(self, folder: Path) -> None:
        options, signals = to_stored(self.estimator.options), list(self.estimator.matrices)
        write_json(folder / "model.json", {"options": options, "signals": signals})
        save_arrays(self, folder, without=["estimator"])
        for name in signals:
            self.estimator.autoencoders[name].save(folder / f"{name}.npz")
            save_arrays(self.estimator.matrices[name], folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "model.json")
        estimator = RatingEstimator(
            from_stored(HybridOptions, saved["options"]),
            {name: Autoencoder.load(folder / f"{name}.npz") for name in saved["signals"]},
            {name: load_arrays(PreferenceMatrix, folder / name) for name in saved["signals"]},
        )
        return load_arrays(cls, folder, estimator=estimator)


def _fit(
    inputs: StepInputs,
    profiler: RestaurantProfiler,
    day: date,
    options: HybridOptions,
    autoencoders: dict[str, Autoencoder] | None = None,
) -> tuple[UserRatings, RatingEstimator]:
    ratings, count = UserRatings.before(inputs.snapshot, day), profiler.cluster_count
    # Check this before reading the texts, which can take minutes.
    check_size(ratings, count)
    signals = ReviewSignals.read(inputs, ratings, options)
    clusters = profiler.describe(inputs, day).cluster
    return ratings, RatingEstimator.fit(ratings, signals, clusters, count, options, autoencoders)
