"""Placing reviews that a caller gives in the history that the model holds."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.ids import Ids
from yelp_pipeline.quality.features import Describer
from yelp_pipeline.quality.history import NO_VOTES, Authors, Reviews, counted
from yelp_pipeline.text.tokens import as_arrow

STARS_IF_MISSING = 4


@dataclass
class Facts:
    history: Reviews
    fingerprints: np.ndarray
    authors: Authors
    ids: Ids
    as_of: date
    restaurant_count: int

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        snapshot = evidence.snapshot
        known = Reviews.of(evidence), _fingerprints(snapshot.connect()), Authors.of(snapshot)
        return cls(*known, Ids.of(snapshot), snapshot.as_of, snapshot.restaurant_count)

    def describe(self, rows: pd.DataFrame, lengths: np.ndarray) -> dict[str, np.ndarray]:
        """Describe Yelp reviews, each by the history before it. Their vote fields are not read."""
        rows = rows.reindex(columns=["review_id", "user_id", "business_id", "date", "stars"])
        user, business = self.ids.numbers(rows, "user_id"), self.ids.numbers(rows, "business_id")
        related = np.isin(self.history.user, user) | np.isin(self.history.business, business)
        history = self.history[related]

        given = _checked(rows["date"], _dates(rows["date"]), "a date such as 2022-01-31")
        stars = pd.to_numeric(rows["stars"].astype(str), errors="coerce")
        stars = _checked(rows["stars"], stars.where(stars.between(1, 5)), "a number from 1 to 5")
        asked = pd.DataFrame(
            {"user": user, "business": business, "dated": given.notna().to_numpy()}
        )
        asked["print"] = _fingerprints(sql.connect().register("reviews", _review_ids(rows)))
        days = day_number(given.fillna(pd.Timestamp(self.as_of)).to_numpy())
        known_days = _known_days(asked, history, self.fingerprints[related])
        days = np.fmin(days, known_days).astype(np.int32)

        reviews = Reviews(
            user,
            business,
            days,
            stars.fillna(STARS_IF_MISSING).to_numpy(),
            counted(lengths),
            np.full(len(rows), NO_VOTES),
            business < self.restaurant_count,
        )
        horizons = np.minimum(days, day_number(self.as_of))
        return Describer(history, self.authors).describe(reviews, horizons)

    def save(self, folder: Path) -> None:
        save_arrays(self.history, folder / "history")
        save_arrays(self.authors, folder / "authors")
        np.save(folder / "fingerprints.npy", self.fingerprints)
        self.ids.save(folder)
        write_json(
            folder / "facts.json", {"as_of": self.as_of, "restaurants": self.restaurant_count}
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        facts = read_json(folder / "facts.json")
        return cls(
            load_arrays(Reviews, folder / "history"),
            np.load(folder / "fingerprints.npy", "r"),
            load_arrays(Authors, folder / "authors"),
            Ids.load(folder),
            date.fromisoformat(facts["as_of"]),
            facts["restaurants"],
        )


def _known_days(asked: pd.DataFrame, history: Reviews, fingerprints: np.ndarray) -> np.ndarray:
    """The day of each review that the history already holds, and NaN for a new one.

    Describing it on that day keeps its own votes out, whatever date it now carries. An undated
    review is taken to be any that its author wrote of that business.
    """
    held = {"user": history.user, "business": history.business, "day": history.day}
    pairs = asked.reset_index().merge(pd.DataFrame(held | {"held_print": fingerprints}))
    same = pairs[(pairs["print"] == pairs["held_print"]) | ~pairs["dated"]]
    return same.groupby("index")["day"].min().reindex(asked.index).to_numpy(np.float64)


def _review_ids(rows: pd.DataFrame) -> pa.Table:
    return pa.table({"review_id": as_arrow(rows["review_id"]).cast(pa.large_string())})


def _fingerprints(connection: sql.Connection) -> np.ndarray:
    """32 bits of each id in `reviews`: enough to know a review among its author's."""
    # `md5_number_lower` is a macro that goes through a string of bits, and is four times slower.
    query = "SELECT (md5_number(review_id) >> 96)::UINTEGER AS bits FROM reviews"
    return connection.sql(query).fetchnumpy()["bits"]


def _dates(given: pd.Series) -> pd.Series:
    dates = pd.to_datetime(given.astype(str), errors="coerce", format="ISO8601", utc=True)
    return dates.dt.tz_localize(None)


def _checked(given: pd.Series, parsed: pd.Series, expected: str) -> pd.Series:
    if len(wrong := given[given.notna() & parsed.isna()]):
        cause = f"A review's {given.name} field is {str(wrong.iloc[0])[:40]!r}."
        raise PipelineError(cause, f"Give {expected}, or leave it out.")
    return parsed
