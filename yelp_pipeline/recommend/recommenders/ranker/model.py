"""The ranker as a `Recommender`."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.recommend.recommenders.ranker import reasons, training
from yelp_pipeline.recommend.recommenders.ranker.dataset import read_dataset
from yelp_pipeline.recommend.recommenders.ranker.features import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.lsa import LsaEncoder
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState, build_state
from yelp_pipeline.restaurants.profiles import Profiler

USERS_AT_ONCE = 1440
# The trees order this many candidates, or as many as are asked for if that is more.
CANDIDATES = 24
COLUMNS = {
    "business": np.int32,
    "score": np.float32,
    "distance_km": np.float32,
    "like_business": np.int32,
    "like_stars": np.int8,
}


@dataclass(frozen=True)
class Ranker(Recommender):
    name = "ranker"

    words: LsaEncoder
    stages: TwoStageModel
    state: RankerState | None = None

    @classmethod
    def train(cls, evidence: Evidence, profiler: Profiler, until: date) -> Self:
        snapshot = evidence.snapshot
        days = snapshot.reviews["date"].iloc[: snapshot.reviews_before(until)]
        first, last = (days.iloc[at].date() if len(days) else until for at in (0, -1))
        end = day_number(last) + 1
        starts = training.window_starts(day_number(first), end)
        earliest = last - timedelta(day_number(last) - min(starts, default=end - 1))
        # Before every window, so that no text shapes the features that should foresee it.
        words = LsaEncoder.fit(evidence, profiler.lexicon.word_ids, earliest)
        dataset = read_dataset(evidence, profiler, words, earliest, until)
        batches = training.training_batches(dataset.log, partial(build_state, dataset), starts, end)
        return cls(words, training.fit_stages(batches))

    def at(self, evidence: Evidence, profiler: Profiler, day: date) -> Self:
        dataset = read_dataset(evidence, profiler, self.words, day, day)
        return replace(self, state=build_state(dataset, day_number(day)))

    @property
    def known(self) -> RankerState:
        assert self.state, "Call `at` or `load` first."
        return self.state

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        order = np.argsort(metros, kind="stable")
        order = order[(users[order] >= 0) & (users[order] < len(self.known.visits))]
        table = {name: np.full((len(users), depth), -1, kind) for name, kind in COLUMNS.items()}

        def fill(start: int) -> None:
            rows = order[start : start + USERS_AT_ONCE]
            answers = self._answer(UserBatch(self.known, users[rows], metros[rows]), depth)
            for column, values in zip(table.values(), answers, strict=True):
                column[rows] = values

        list(parallel_map(fill, range(0, len(order), USERS_AT_ONCE)))
        found = table["business"] >= 0
        columns = {name: column[found] for name, column in table.items()}
        return pd.DataFrame({"user": users.repeat(found.sum(axis=1))} | columns, copy=False)

    def _answer(self, batch: UserBatch, depth: int) -> tuple[np.ndarray, ...]:
        """The `COLUMNS`, each with a row for each user."""
        best, scores = (each[:, :depth] for each in self.stages.rank(batch, max(depth, CANDIDATES)))
        shown = best.clip(0)
        return best, scores, reasons.distances(batch, shown), *reasons.similar_likes(batch, shown)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        if not len(businesses):
            return super().explain(user, businesses)
        batch = UserBatch(
            self.known, np.full(len(businesses), user), self.known.places.metro[businesses]
        )
        return self.stages.explain(batch, businesses[:, None]).set_axis(businesses)

    def save(self, folder: Path) -> None:
        save_arrays(self.words, folder / "words")
        self.stages.save(folder)
        self.known.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            load_arrays(LsaEncoder, folder / "words"),
            TwoStageModel.load(folder),
            RankerState.load(folder),
        )
