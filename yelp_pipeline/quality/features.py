"""The quality model's feature table, the same for training, scoring and the studies."""

from datetime import date

import numpy as np
import pandas as pd

from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.quality.history import FIRST_YEAR, AuthorProfiles, ReviewColumns
from yelp_pipeline.quality.running_totals import HISTORY_FEATURES, RunningTotals
from yelp_pipeline.text.documents import Documents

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
        self.authors = authors
        self.totals = RunningTotals(history, history.user), RunningTotals(history, history.business)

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
        sides = zip(
            ("user", "business"), self.totals, (reviews.user, reviews.business), strict=True
        )
        for side, totals, entities in sides:
            summaries = dict(zip(HISTORY_FEATURES, totals.read(entities, cutoffs).T, strict=True))
            summaries["stars_above_mean"] = reviews.stars - summaries["mean_stars"]
            summaries["length_above_usual"] = length - summaries["usual_length"]
            columns |= {f"{side}_{name}": values for name, values in summaries.items()}
        return columns | self._author_features(reviews, cutoffs)

    def _author_features(
        self, reviews: ReviewColumns, cutoffs: np.ndarray
    ) -> dict[str, np.ndarray]:
        year = cutoffs.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
        # A year's elite badge counts only once that year is over.
        this_year = 1 << np.clip(year - FIRST_YEAR, 0, 62)
        badges = self.authors.elite[reviews.user] & (this_year - 1)
        days_active = reviews.day - self.authors.joined[reviews.user]
        return {
            "user_months_active": days_active / DAYS_PER_MONTH,
            "user_elite_years": np.bitwise_count(badges),
            "user_elite_last_year": (badges & (this_year >> 1)) > 0,
            "user_friends": self.authors.friends[reviews.user],
        }


def count_punctuation(documents: Documents) -> np.ndarray:
    return documents.counts(PUNCTUATION_IDS).toarray()


def as_table(features: dict[str, np.ndarray], punctuation: np.ndarray) -> pd.DataFrame:
    """Join the features and the counts of `PUNCTUATION` into one float32 table."""
    punctuation = np.where(np.isnan(features["length"])[:, None], np.nan, punctuation)
    columns = features | dict(zip(PUNCTUATION, punctuation.T, strict=True))
    return pd.DataFrame(
        np.array(list(columns.values()), np.float32).T, columns=list(columns), copy=False
    )


def feature_table(
    inputs: StepInputs, reviews: np.ndarray, horizon: np.ndarray | date | None = None
) -> pd.DataFrame:
    """A row for each of the given review numbers, with NaN for what is unknown.

    A review's features come from the reviews of earlier days. `horizon`, one date or a
    `datetime64` for each review, also hides the reviews from that day on.
    """
    history = ReviewColumns.from_inputs(inputs)
    cutoffs = history.day[reviews]
    if horizon is not None:
        cutoffs = np.minimum(cutoffs, day_number(horizon))
    builder = QualityFeatureBuilder(history, AuthorProfiles.from_snapshot(inputs.snapshot))
    features = builder.features(history[reviews], cutoffs)
    return as_table(features, inputs.tokens.map(count_punctuation, reviews)).set_axis(reviews)
