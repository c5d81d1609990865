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
from yelp_pipeline.recommend.base import Recommender
from yelp_pipeline.recommend.ranker import reasons, training
from yelp_pipeline.recommend.ranker.facts import Facts, gather_facts
from yelp_pipeline.recommend.ranker.features import Diners
from yelp_pipeline.recommend.ranker.records import read_records
from yelp_pipeline.recommend.ranker.stages import Stages
from yelp_pipeline.recommend.ranker.words import Words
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

    words: Words
    stages: Stages
    facts: Facts | None = None

    @classmethod
    def train(cls, evidence: Evidence, profiler: Profiler, until: date) -> Self:
        snapshot = evidence.snapshot
        days = snapshot.reviews["date"].iloc[: snapshot.reviews_before(until)]
        first, last = (days.iloc[at].date() if len(days) else until for at in (0, -1))
        end = day_number(last) + 1
        starts = training.window_starts(day_number(first), end)
        earliest = last - timedelta(day_number(last) - min(starts, default=end - 1))
        # Before every window, so that no text shapes the features that should foresee it.
        words = Words.fit(evidence, profiler.lexicon.word_ids, earliest)
        records = read_records(evidence, profiler, words, earliest, until)
        lessons = training.past_lessons(records.log, partial(gather_facts, records), starts, end)
        return cls(words, training.learn(lessons))

    def at(self, evidence: Evidence, profiler: Profiler, day: date) -> Self:
        records = read_records(evidence, profiler, self.words, day, day)
        return replace(self, facts=gather_facts(records, day_number(day)))

    @property
    def known(self) -> Facts:
        assert self.facts, "Call `at` or `load` first."
        return self.facts

    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        order = np.argsort(metros, kind="stable")
        order = order[(users[order] >= 0) & (users[order] < len(self.known.visits))]
        table = {name: np.full((len(users), depth), -1, kind) for name, kind in COLUMNS.items()}

        def fill(start: int) -> None:
            rows = order[start : start + USERS_AT_ONCE]
            answers = self._answer(Diners(self.known, users[rows], metros[rows]), depth)
            for column, values in zip(table.values(), answers, strict=True):
                column[rows] = values

        list(parallel_map(fill, range(0, len(order), USERS_AT_ONCE)))
        found = table["business"] >= 0
        columns = {name: column[found] for name, column in table.items()}
        return pd.DataFrame({"user": users.repeat(found.sum(axis=1))} | columns, copy=False)

    def _answer(self, diners: Diners, depth: int) -> tuple[np.ndarray, ...]:
        """The `COLUMNS`, each with a row for each user."""
        best, scores = (
            each[:, :depth] for each in self.stages.rank(diners, max(depth, CANDIDATES))
        )
        shown = best.clip(0)
        return best, scores, reasons.distances(diners, shown), *reasons.similar_likes(diners, shown)

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        if not len(businesses):
            return super().explain(user, businesses)
        diners = Diners(
            self.known, np.full(len(businesses), user), self.known.places.metro[businesses]
        )
        return self.stages.explain(diners, businesses[:, None]).set_axis(businesses)

    def save(self, folder: Path) -> None:
        save_arrays(self.words, folder / "words")
        self.stages.save(folder)
        self.known.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_arrays(Words, folder / "words"), Stages.load(folder), Facts.load(folder))
