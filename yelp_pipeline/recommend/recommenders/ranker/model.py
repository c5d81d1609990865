"""The two-stage ranker as a `Recommender`."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.rating.model import FittedRating, RatingModel
from yelp_pipeline.recommend.lists.stars import StarPredictor
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.on_request import RequestContext
from yelp_pipeline.recommend.recommenders.ranker import reasons, training
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.dataset import read_dataset
from yelp_pipeline.recommend.recommenders.ranker.lsa import LsaEncoder
from yelp_pipeline.recommend.recommenders.ranker.objective import ListObjective
from yelp_pipeline.recommend.recommenders.ranker.request import RankerScorer, RequestBatch
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState, build_state
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.settings.hyperparameters import RankerSettings

BATCH_SIZE = 1440
# The second stage reranks this many candidates, or as many as are asked for if that is more.
CANDIDATES = 32
COLUMNS = {
    "business": np.int32,
    "score": np.float32,
    "like_business": np.int32,
    "like_stars": np.int8,
}


@dataclass(frozen=True)
class RankerParameters:
    encoder: LsaEncoder
    stages: TwoStageModel
    rating: FittedRating | None
    """None in versions from before the rating model took part. They rank by visits alone."""
    settings: RankerSettings = RankerSettings()
    """Those that it was trained with, so that it ranks alike under any later ones."""

    def with_features(
        self, inputs: StepInputs, profiler: RestaurantProfiler, day: date
    ) -> "Ranker":
        dataset = read_dataset(inputs, profiler, self.encoder, day, day)
        state = build_state(dataset, day_number(day))
        objective = (
            ListObjective.on(day, self.rating, inputs, self.settings) if self.rating else None
        )
        return Ranker(self, state, objective)


@dataclass(frozen=True)
class Ranker(Recommender):
    name = "ranker"

    parameters: RankerParameters
    state: RankerState
    objective: ListObjective | None

    @property
    def star_predictor(self) -> StarPredictor | None:
        own = self.objective
        return StarPredictor(own.rating.weights, own.features) if own else None

    @classmethod
    def train(
        cls, inputs: StepInputs, profiler: RestaurantProfiler, until: date
    ) -> RankerParameters:
        snapshot, settings = inputs.snapshot, inputs.settings.ranker
        days = snapshot.reviews["date"].iloc[: snapshot.reviews_before(until)]
        first, last = (days.iloc[at].date() if len(days) else until for at in (0, -1))
        end = day_number(last) + 1
        starts = training.window_starts(day_number(first), end, settings)
        earliest = last - timedelta(day_number(last) - min(starts, default=end - 1))
        # The encoder is fitted before the oldest window, so no labelled text leaks into features.
        encoder = LsaEncoder.fit(inputs, profiler.vocabulary.word_ids, earliest)
        dataset = read_dataset(inputs, profiler, encoder, earliest, until)
        batches = training.training_batches(dataset, starts, end)
        # Its text vectors are the largest array, and fitting needs the memory.
        del dataset
        rating = RatingModel.load(inputs.model_folder("rating")).fitted
        stages = training.fit_stages(batches, settings=settings)
        return RankerParameters(encoder, stages, rating, settings)

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        known = np.flatnonzero((users >= 0) & (users < len(self.state.visits)))
        order = known[self.state.order_by_pool(users[known], metros[known])]
        table = {name: np.full((len(users), depth), -1, kind) for name, kind in COLUMNS.items()}

        def fill(start: int) -> None:
            rows = order[start : start + BATCH_SIZE]
            batch = UserBatch(self.state, users[rows], metros[rows])
            ranked = self.parameters.stages.rank(batch, max(depth, CANDIDATES), self.objective)
            best, scores = (each[:, :depth] for each in ranked)
            table["business"][rows], table["score"][rows] = best, scores
            cited = reasons.similar_likes(batch, best.clip(0))
            table["like_business"][rows], table["like_stars"][rows] = cited

        list(parallel_map(fill, range(0, len(order), BATCH_SIZE)))
        found = table["business"] >= 0
        columns = {name: column[found] for name, column in table.items()}
        return pd.DataFrame({"user": users.repeat(found.sum(axis=1))} | columns, copy=False)

    def scorer(self, context: RequestContext) -> RankerScorer:
        batch = RequestBatch(self.state, context)
        return RankerScorer(batch, self.parameters.stages, self.objective)

    def visited_positions(self, user: int) -> np.ndarray:
        positions = self.state.restaurants.position[self.state.visits.of(np.array([user])).business]
        return positions[np.isfinite(positions[:, 0])]

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        if not len(businesses):
            return pd.DataFrame(index=businesses)
        metros = self.state.restaurants.metro[businesses]
        batch = UserBatch(self.state, np.full(len(businesses), user), metros)
        parts = self.parameters.stages.explain(batch, businesses[:, None], self.objective)
        return parts.set_axis(businesses)

    def save(self, folder: Path) -> None:
        save_arrays(self.parameters.encoder, folder / "words")
        save_arrays(self.parameters.stages, folder)
        self.state.save(folder)
        write_json(folder / "settings.json", self.parameters.settings)
        if self.objective:
            save_arrays(self.objective, folder / "objective", without=["settings"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        encoder, stored = load_arrays(LsaEncoder, folder / "words"), folder / "objective"
        settings = RankerSettings(**read_record(folder / "settings.json"))
        objective = (
            load_arrays(ListObjective, stored, settings=settings) if stored.exists() else None
        )
        rating = objective.rating if objective else None
        parameters = RankerParameters(encoder, load_arrays(TwoStageModel, folder), rating, settings)
        return cls(parameters, RankerState.load(folder), objective)
