"""The quality model's feature table, the same for training, scoring and the studies."""

from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.quality.history import FIRST_YEAR, AuthorProfiles, ReviewColumns
from yelp_pipeline.quality.running_totals import RunningTotals

PUNCTUATION = {
    "full_stops": ".",
    "commas": ",",
    "exclamation_marks": "!",
    "question_marks": "?",
    "line_breaks": "\n",
    "brackets": "(",
}
PUNCTUATION_IDS = np.array([ord(mark) for mark in PUNCTUATION.values()], np.uint32)
DAYS_PER_MONTH = 30.44


class QualityFeatureBuilder:
    """Computes point-in-time features. Across calls, the cut-off days must never go backwards."""

    def __init__(self, history: ReviewColumns, authors: AuthorProfiles) -> None:
        self.history, self.authors = history, authors
        self.totals = {side: RunningTotals(history, side) for side in ("user", "business")}

    @classmethod
    def from_inputs(cls, inputs: StepInputs) -> Self:
        return cls(ReviewColumns.from_inputs(inputs), AuthorProfiles.from_snapshot(inputs.snapshot))

    def for_history(self, rows: np.ndarray, cutoff: np.ndarray | date) -> dict[str, np.ndarray]:
        """The features of rows of the history itself, as of their own day or an earlier cut-off."""
        reviews = self.history[rows]
        return self.features(reviews, np.minimum(reviews.day, day_number(cutoff)))

    def features(self, reviews: ReviewColumns, cutoffs: np.ndarray) -> dict[str, np.ndarray]:
        """Every feature except punctuation, from the history before each review's cut-off day.

        The reviews' own votes are not read, and no cut-off may be later than its review's day.
        """
        length = np.where(reviews.tokens > 0, np.log1p(reviews.tokens), np.nan)
        columns = {
            "stars": reviews.stars,
            "length": length,
            "in_scope": reviews.in_scope,
            "day": reviews.day,
            "weekday": (reviews.day + 3) % 7,
            "history_age": reviews.day - cutoffs,
        }
        for side, totals in self.totals.items():
            summaries = totals.read(getattr(reviews, side), cutoffs)
            summaries["stars_above_mean"] = reviews.stars - summaries["mean_stars"]
            summaries["length_above_usual"] = length - summaries["usual_length"]
            columns |= {f"{side}_{name}": values for name, values in summaries.items()}

        year = cutoffs.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
        # A year's elite badge counts only once that year is over.
        this_year = 1 << np.clip(year - FIRST_YEAR, 0, 62)
        badges = self.authors.elite[reviews.user] & (this_year - 1)
        days_active = reviews.day - self.authors.joined[reviews.user]
        return columns | {
            "user_months_active": days_active / DAYS_PER_MONTH,
            "user_elite_years": np.bitwise_count(badges),
            "user_elite_last_year": (badges & (this_year >> 1)) > 0,
            "user_friends": self.authors.friends[reviews.user],
        }


def as_table(features: dict[str, np.ndarray], punctuation: np.ndarray) -> pd.DataFrame:
    """Join the features and the counts of `PUNCTUATION` into one float32 table."""
    punctuation = np.where(np.isnan(features["length"])[:, None], np.nan, punctuation)
    columns = features | dict(zip(PUNCTUATION, punctuation.T, strict=True))
    values = np.array(list(columns.values()), np.float32).T
    return pd.DataFrame(values, columns=list(columns), copy=False)


def feature_table(
    inputs: StepInputs, reviews: np.ndarray, horizon: np.ndarray | date | None = None
) -> pd.DataFrame:
    """A row for each of the given review numbers, with NaN for what is unknown.

    A review's features come from the reviews of earlier days. `horizon`, one date or a
    `datetime64` for each review, also hides the reviews from that day on.
    """
    cutoff = inputs.snapshot.as_of if horizon is None else horizon
    features = QualityFeatureBuilder.from_inputs(inputs).for_history(reviews, cutoff)
    punctuation = inputs.tokens.map(lambda texts: texts.counts(PUNCTUATION_IDS).toarray(), reviews)
    return as_table(features, punctuation).set_axis(reviews)
