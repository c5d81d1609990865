"""The short way to write a recommender: a dataclass of arrays that scores users and restaurants."""

import inspect
from abc import abstractmethod
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import chunked, load_arrays, save_arrays
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import top_k_columns
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.restaurants.profiles import RestaurantProfiler

# With the largest metro's restaurants, this many users' scores take some tens of megabytes.
BATCH_SIZE = 512


@dataclass(frozen=True)
class ScoringParameters:
    kind: type["ScoringRecommender"]
    options: dict[str, Any]

    def with_features(
        self, inputs: StepInputs, profiler: RestaurantProfiler, day: date
    ) -> "ScoringRecommender":
        fitted = self.kind.fit(inputs, day, **self.options)
        return fitted._attach(self, UserRatings.before(inputs.snapshot, day))


class ScoringRecommender(Recommender):
    """Subclass it as a dataclass of NumPy arrays, with `fit` and `score`.

    It is fitted anew for each day, and leaves users with no restaurant review to the popular list.
    """

    parameters: ScoringParameters
    ratings: UserRatings

    @classmethod
    @abstractmethod
    def fit(cls, inputs: StepInputs, day: date, **options: Any) -> Self:
        """Learn from the data before `day`. The options are those in the settings."""

    @abstractmethod
    def score(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """A row for each user and a column for each restaurant. Higher is better."""

    @classmethod
    def train(
        cls, inputs: StepInputs, profiler: RestaurantProfiler, until: date
    ) -> ScoringParameters:
        outside = inputs.settings.outside_recommender
        options = outside.options if outside else {}
        try:
            inspect.signature(cls.fit).bind(inputs, until, **options)
        except TypeError as error:
            fix = f"Correct recommenders.{inputs.settings.lists.recommender}.options."
            raise PipelineError(f"{cls.__name__}.fit {error}.", fix) from error
        return ScoringParameters(cls, options)

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        best = np.full((len(users), depth), -1, np.int32)
        scores = np.zeros(best.shape, np.float32)
        has_history = self.ratings.indptr[users + 1] > self.ratings.indptr[users]
        for metro in np.unique(metros[has_history]):
            candidates = np.flatnonzero(self.ratings.is_candidate & (self.ratings.metros == metro))
            members = np.flatnonzero(has_history & (metros == metro))
            for rows in chunked(members, BATCH_SIZE) if len(candidates) else []:
                best[rows], scores[rows] = self._best(users[rows], candidates, depth)
        found = best >= 0
        columns = {"user": users.repeat(found.sum(axis=1)), "business": best[found]}
        return pd.DataFrame(columns).assign(score=scores[found], like_business=-1, like_stars=0)

    def _best(
        self, users: np.ndarray, candidates: np.ndarray, depth: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each user's best unvisited candidates, padded with -1, and their scores."""
        scores = np.array(self.score(users, candidates), np.float32, order="C")
        if scores.shape != (len(users), len(candidates)):
            cause = f"{type(self).__name__}.score returned an array of the shape {scores.shape}."
            raise PipelineError(cause, "Give a row for each user and a column for each restaurant.")
        scores[~np.isfinite(scores)] = -np.inf
        visits = self.ratings.rows_of(users)
        visits = visits[np.isin(visits["business"], candidates)]
        scores[visits["slot"], np.searchsorted(candidates, visits["business"])] = -np.inf
        top = top_k_columns(scores, depth)
        return np.where(top >= 0, candidates[top], -1), np.take_along_axis(scores, top, axis=1)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"score": self.score(np.array([user]), businesses)[0]}, businesses)

    def save(self, folder: Path) -> None:
        write_json(folder / "options.json", self.parameters.options)
        save_arrays(self, folder / "arrays")
        save_arrays(self.ratings, folder / "ratings")

    @classmethod
    def load(cls, folder: Path) -> Self:
        parameters = ScoringParameters(cls, read_json(folder / "options.json"))
        ratings = load_arrays(UserRatings, folder / "ratings")
        return load_arrays(cls, folder / "arrays")._attach(parameters, ratings)

    def _attach(self, parameters: ScoringParameters, ratings: UserRatings) -> Self:
        """These are no fields, so that a subclass, frozen or not, declares only its own arrays."""
        vars(self).update(parameters=parameters, ratings=ratings)
        return self
