"""The recommender: restaurants like a seed, ordered by their predicted stars."""

from dataclasses import asdict, dataclass, replace
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.recommend.lists.rules import places
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.quality_hybrid.autoencoder import Autoencoder
from yelp_pipeline.recommend.recommenders.quality_hybrid.estimator import (
    RatingEstimator,
    check_size,
)
from yelp_pipeline.recommend.recommenders.quality_hybrid.matrix import PreferenceMatrix
from yelp_pipeline.recommend.recommenders.quality_hybrid.options import HybridOptions
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import ReviewSignals
from yelp_pipeline.recommend.recommenders.ratings import UserRatings, top_recommendations
from yelp_pipeline.restaurants.content import content_neighbours
from yelp_pipeline.restaurants.neighbours import Neighbours
from yelp_pipeline.restaurants.profiles import Profiler

# Kept beyond the pool's size, to stand in for the restaurants that a user has visited.
SPARE_NEIGHBOURS = 60


@dataclass(frozen=True)
class QualityHybrid(Recommender):
    name = "quality_hybrid"

    estimator: RatingEstimator
    ratings: UserRatings
    similar: Neighbours
    """By content. Empty until `at`."""

    @classmethod
    def train(cls, evidence: Evidence, profiler: Profiler, until: date) -> Self:
        chosen = evidence.settings.lists
        options = HybridOptions(chosen.pool_size, chosen.opinion, chosen.quality_use)
        ratings, estimator = _fit(evidence, profiler, until, options)
        return cls(estimator, ratings, Neighbours.empty(len(ratings.metros), 0))

    def at(self, evidence: Evidence, profiler: Profiler, day: date) -> Self:
        options = self.estimator.options
        ratings, estimator = _fit(evidence, profiler, day, options, self.estimator.nets)
        similar = content_neighbours(evidence, day, options.pool_size + SPARE_NEIGHBOURS)
        return replace(self, estimator=estimator, ratings=ratings, similar=similar)

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        return self._from_seeds(users, self.ratings.favourites(users, metros, 1), depth)

    def recommend_like(self, users: np.ndarray, picked: np.ndarray, depth: int) -> pd.DataFrame:
        """The same, around a restaurant that each user picked, and in that restaurant's metro."""
        seeds = pd.DataFrame({"turn": np.arange(len(users)), "business": picked})
        rated = seeds.merge(self.ratings.given_by(users), "left", ["turn", "business"])
        seeds["stars"] = rated["stars"].fillna(0).astype(np.int8)
        return self._from_seeds(users, seeds, depth)

    def _from_seeds(self, users: np.ndarray, seeds: pd.DataFrame, depth: int) -> pd.DataFrame:
        found = self.ratings.around(users, seeds, self.similar.businesses[seeds["business"]])
        pool = found[places(found["turn"].to_numpy()) < self.estimator.options.pool_size]
        stars = self.estimator.stars(pool["user"].to_numpy(), pool["business"].to_numpy())
        return top_recommendations(pool, stars, depth)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        estimates = self.estimator.estimates(np.full(len(businesses), user), businesses)
        parts = {
            f"similar users' {name}s": each / len(estimates) for name, each in estimates.items()
        }
        return pd.DataFrame(parts, index=businesses)

    def save(self, folder: Path) -> None:
        estimator = self.estimator
        write_json(
            folder / "model.json",
            {"options": asdict(estimator.options), "signals": list(estimator.nets)},
        )
        save_arrays(self.ratings, folder / "ratings")
        save_arrays(self.similar, folder / "similar")
        for name, net in estimator.nets.items():
            net.save(folder / f"{name}.npz")
            save_arrays(estimator.matrices[name], folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "model.json")
        estimator = RatingEstimator(
            HybridOptions(**saved["options"]),
            {name: Autoencoder.load(folder / f"{name}.npz") for name in saved["signals"]},
            {name: load_arrays(PreferenceMatrix, folder / name) for name in saved["signals"]},
        )
        ratings = load_arrays(UserRatings, folder / "ratings")
        similar = load_arrays(Neighbours, folder / "similar")
        return cls(estimator, ratings, similar)


def _fit(
    evidence: Evidence,
    profiler: Profiler,
    day: date,
    options: HybridOptions,
    nets: dict[str, Autoencoder] | None = None,
) -> tuple[UserRatings, RatingEstimator]:
    ratings, count = UserRatings.before(evidence.snapshot, day), profiler.cluster_count
    # Before the texts are read, which can take minutes.
    check_size(ratings, count)
    signals = ReviewSignals.read(evidence, ratings, options)
    clusters = profiler.describe(evidence, day).cluster
    return ratings, RatingEstimator.fit(ratings, signals, clusters, count, options, nets)
