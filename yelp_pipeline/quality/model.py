"""The registered review quality model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.labels import reviews_to_learn_from
from yelp_pipeline.learning.model import Measurement, Model
from yelp_pipeline.learning.plots import bar_plot
from yelp_pipeline.learning.probabilities import measure_probabilities
from yelp_pipeline.learning.slices import earlier_reviews, metro_names, ranges
from yelp_pipeline.quality.facts import Facts
from yelp_pipeline.quality.features import Describer
from yelp_pipeline.quality.history import Authors, Reviews
from yelp_pipeline.quality.judge import Judge
from yelp_pipeline.quality.ledger import MANY_VOTES
from yelp_pipeline.text.tokens import tokenize

SETTLING = timedelta(days=28)
"""Votes keep arriving, so a review's label counts only once it is this old."""

MOST_REVIEWS = 600_000
REVIEWS_AT_ONCE = 20_000
PLOTTED_FEATURES = 20


@dataclass
class QualityModel(Model):
    name = "quality"
    features_version = 1
    summary = (
        "The probability that a review gets more than two votes, from its stars, structure and "
        "words, and from earlier reviews of its author and its business. It uses no total from the "
        "day of the export. Votes follow an author's audience as much as a review's merit."
    )
    score_name = "log-likelihood"
    baseline_name = "the share of reviews with more than two votes"
    example: ClassVar[dict[str, Any]] = {
        "review_id": "a-review",
        "user_id": "a-user",
        "business_id": "a-restaurant",
        "stars": 4,
        "date": "2022-01-31 19:30:00",
        "text": "Go early, sit at the counter, and ask for the daily soup.",
    }
    required = ("user_id", "business_id")

    judge: Judge | None
    """None if the votes gave nothing to learn. Every review then gets `share`."""
    share: float | None
    """Of high quality among the training reviews. None for a source without votes."""
    labels_until: date
    facts: Facts | None = None

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        """Learn from the reviews whose votes had settled by `until`."""
        reviews_to_learn_from(evidence.snapshot, until)
        labels_until, votes = until - SETTLING, evidence.snapshot.reviews["votes"].to_numpy()
        settled = votes[: evidence.snapshot.reviews_before(labels_until)]
        reviews = np.flatnonzero(~np.isnan(settled))[-MOST_REVIEWS:]
        share = float(np.mean(votes[reviews] >= MANY_VOTES)) if len(reviews) else None
        return cls(Judge.fit(evidence, reviews), share, labels_until)

    def measure(self, evidence: Evidence, since: date) -> Measurement:
        """The window is moved back by `SETTLING`, as the training labels were."""
        snapshot, start = evidence.snapshot, since - SETTLING
        rows = snapshot.reviews.iloc[snapshot.in_scope_between(start, snapshot.as_of - SETTLING)]
        rows = rows.dropna(subset="votes")
        reviews = rows.index.to_numpy()
        slices = {
            "metro": metro_names(snapshot, rows["business"].to_numpy()),
            "author's reviews": ranges(earlier_reviews(snapshot, rows["user"], start), (0, 1, 10)),
            "tokens": ranges(evidence.tokens.lengths[reviews], (0, 1, 100)),
        }
        probabilities = np.nan_to_num(self._score(evidence, reviews, start))
        high = rows["votes"].to_numpy() >= MANY_VOTES
        measurement = measure_probabilities(probabilities, high, slices)
        if gains := self.judge and self.judge.gains():
            largest = sorted(gains.items(), key=lambda each: -each[1])[:PLOTTED_FEATURES]
            measurement.plots["features"] = bar_plot(largest, "Top features", "Share of gain")
        return measurement

    def at(self, evidence: Evidence) -> Self:
        return replace(self, facts=Facts.of(evidence))

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A review without a date is taken to be of the as-of date, unless the history holds it."""
        assert self.facts, "Call `at` or `load` first."
        documents = tokenize(rows.get("text", [None] * len(rows)))
        described = self.facts.describe(rows, documents.lengths)
        quality = self.judge.probabilities(described, documents) if self.judge else self.share
        return pd.DataFrame({"quality": quality}, rows.index, dtype=np.float64)

    def score(self, evidence: Evidence) -> pd.DataFrame:
        """`quality` for each review, from the reviews of earlier days; NaN out of scope."""
        snapshot = evidence.snapshot
        in_scope = snapshot.in_scope_between(None, snapshot.as_of)
        quality = np.full(snapshot.review_count, np.nan, np.float32)
        quality[in_scope] = self._score(evidence, in_scope, snapshot.as_of)
        return pd.DataFrame({"quality": quality})

    def _score(self, evidence: Evidence, reviews: np.ndarray, horizon: date) -> np.ndarray:
        if (judge := self.judge) is None:
            return np.full(len(reviews), self.share, np.float32)
        history = Reviews.of(evidence)
        describer = Describer(history, Authors.of(evidence.snapshot))

        def describe_pieces() -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
            for piece in np.array_split(reviews, len(reviews) // REVIEWS_AT_ONCE + 1):
                horizons = np.minimum(history.day[piece], day_number(horizon))
                yield piece, describer.describe(history[piece], horizons)

        def judge_piece(piece: tuple[np.ndarray, dict[str, np.ndarray]]) -> np.ndarray:
            numbers, described = piece
            return judge.probabilities(described, evidence.tokens.take(numbers)).astype(np.float32)

        return np.concatenate(list(parallel_map(judge_piece, describe_pieces())))

    def save(self, folder: Path) -> None:
        assert self.facts, "Call `at` first."
        self.facts.save(folder)
        write_json(folder / "labels.json", {"share": self.share, "until": self.labels_until})
        if self.judge:
            self.judge.save(folder / "judge")

    @classmethod
    def load(cls, folder: Path) -> Self:
        labels = read_json(folder / "labels.json")
        judge = Judge.load(folder / "judge") if (folder / "judge").exists() else None
        return cls(judge, labels["share"], date.fromisoformat(labels["until"]), Facts.load(folder))
