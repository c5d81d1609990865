"""The quality model's feature table, the same for training, scoring and the studies."""

from datetime import date

import numpy as np
import pandas as pd

from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.quality.history import FIRST_YEAR, Authors, Reviews
from yelp_pipeline.quality.ledger import SUMMARIES, Ledger
from yelp_pipeline.text.documents import Documents

MARKS = {
    "full_stops": ".",
    "commas": ",",
    "exclamation_marks": "!",
    "question_marks": "?",
    "line_breaks": "\n",
    "brackets": "(",
}
MARK_IDS = np.array([ord(mark) for mark in MARKS.values()], np.uint32)
DAYS_PER_MONTH = 30.44


class Describer:
    """Describes reviews by a history. No horizon may precede one of an earlier call."""

    def __init__(self, history: Reviews, authors: Authors) -> None:
        self.authors = authors
        self.ledgers = Ledger(history, history.user), Ledger(history, history.business)

    def describe(self, reviews: Reviews, horizons: np.ndarray) -> dict[str, np.ndarray]:
        """Every feature but the marks, from the history before each review's horizon, a day.

        The reviews' own votes are not read, and no horizon may be later than its review's day.
        """
        length = np.where(reviews.tokens > 0, np.log1p(reviews.tokens), np.nan)
        columns = {
            "stars": reviews.stars,
            "length": length,
            "in_scope": reviews.in_scope,
            "day": reviews.day,
            "weekday": (reviews.day + 3) % 7,
            "history_age": reviews.day - horizons,
        }
        sides = zip(
            ("user", "business"), self.ledgers, (reviews.user, reviews.business), strict=True
        )
        for side, ledger, owners in sides:
            summaries = dict(zip(SUMMARIES, ledger.read(owners, horizons).T, strict=True))
            summaries["stars_above_mean"] = reviews.stars - summaries["mean_stars"]
            summaries["length_above_usual"] = length - summaries["usual_length"]
            columns |= {f"{side}_{name}": values for name, values in summaries.items()}
        return columns | self._standing(reviews, horizons)

    def _standing(self, reviews: Reviews, horizons: np.ndarray) -> dict[str, np.ndarray]:
        year = horizons.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64) + 1970
        # A badge is known only once its year is over.
        this_year = 1 << np.clip(year - FIRST_YEAR, 0, 62)
        badges = self.authors.elite[reviews.user] & (this_year - 1)
        days_active = reviews.day - self.authors.joined[reviews.user]
        return {
            "user_months_active": days_active / DAYS_PER_MONTH,
            "user_elite_years": np.bitwise_count(badges),
            "user_elite_last_year": (badges & (this_year >> 1)) > 0,
            "user_friends": self.authors.friends[reviews.user],
        }


def count_marks(documents: Documents) -> np.ndarray:
    return documents.counts(MARK_IDS).toarray()


def as_table(described: dict[str, np.ndarray], marks: np.ndarray) -> pd.DataFrame:
    """The float32 table of described reviews and their counts of `MARKS`."""
    marks = np.where(np.isnan(described["length"])[:, None], np.nan, marks)
    columns = described | dict(zip(MARKS, marks.T, strict=True))
    return pd.DataFrame(
        np.array(list(columns.values()), np.float32).T, columns=list(columns), copy=False
    )


def feature_table(
    evidence: Evidence, reviews: np.ndarray, horizon: np.ndarray | date | None = None
) -> pd.DataFrame:
    """A row for each of the given review numbers, with NaN for what is unknown.

    A review is described by the reviews of earlier days. `horizon`, one date or a `datetime64` for
    each review, hides those from that day on as well.
    """
    history = Reviews.of(evidence)
    horizons = history.day[reviews]
    if horizon is not None:
        horizons = np.minimum(horizons, day_number(horizon))
    describer = Describer(history, Authors.of(evidence.snapshot))
    described = describer.describe(history[reviews], horizons)
    return as_table(described, evidence.tokens.map(count_marks, reviews)).set_axis(reviews)
