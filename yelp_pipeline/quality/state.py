"""The review history that a served quality model holds, and features for a caller's reviews."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import (
    StoredAs,
    load_arrays,
    load_tables,
    save_arrays,
    save_tables,
)
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.ids import IdIndex
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.quality.features import QualityFeatureBuilder
from yelp_pipeline.quality.history import NO_VOTES, AuthorProfiles, ReviewColumns, clip_to_int16
from yelp_pipeline.text.tokens import as_arrow

DEFAULT_STARS = 4


@dataclass
class QualityFeatureState:
    history: ReviewColumns
    id_hashes: Annotated[np.ndarray, StoredAs("fingerprints")]
    authors: AuthorProfiles
    ids: IdIndex
    as_of: date
    restaurant_count: int

    @classmethod
    def from_inputs(cls, inputs: StepInputs) -> Self:
        snapshot, history = inputs.snapshot, ReviewColumns.from_inputs(inputs)
        authors, ids = AuthorProfiles.from_snapshot(snapshot), IdIndex.from_snapshot(snapshot)
        id_hashes = _id_hashes(snapshot.connect())
        return cls(history, id_hashes, authors, ids, snapshot.as_of, snapshot.restaurant_count)

    def features(self, rows: pd.DataFrame, lengths: np.ndarray) -> dict[str, np.ndarray]:
        """Features of Yelp reviews, each from the history before it. Vote fields are ignored."""
        rows = rows.reindex(columns=["review_id", "user_id", "business_id", "date", "stars"])
        user, business = self.ids.numbers(rows, "user_id"), self.ids.numbers(rows, "business_id")
        related = np.isin(self.history.user, user) | np.isin(self.history.business, business)
        history = self.history[related]

        dates, stars = _parse_dates(rows["date"]), _parse_stars(rows["stars"])
        review_ids = pa.table({"review_id": as_arrow(rows["review_id"]).cast(pa.large_string())})
        queries = pd.DataFrame({"user": user, "business": business, "dated": dates.notna().array})
        queries["id_hash"] = _id_hashes(sql.connect().register("reviews", review_ids))
        days = day_number(dates.fillna(pd.Timestamp(self.as_of)).to_numpy())
        known_days = _known_days(queries, history, self.id_hashes[related])
        days = np.fmin(days, known_days).astype(np.int32)

        reviews = ReviewColumns(
            user,
            business,
            days,
            stars.fillna(DEFAULT_STARS).to_numpy(),
            clip_to_int16(lengths),
            np.full(len(rows), NO_VOTES),
            business < self.restaurant_count,
        )
        cutoffs = np.minimum(days, day_number(self.as_of))
        return QualityFeatureBuilder(history, self.authors).features(reviews, cutoffs)

    def save(self, folder: Path) -> None:
        save_arrays(self, folder, without=["ids", "as_of", "restaurant_count"])
        save_tables(self.ids.tables, folder)
        summary = {"as_of": self.as_of, "restaurants": self.restaurant_count}
        write_json(folder / "facts.json", summary)

    @classmethod
    def load(cls, folder: Path) -> Self:
        summary = read_json(folder / "facts.json")
        given = {"as_of": date.fromisoformat(summary["as_of"]), "ids": IdIndex(load_tables(folder))}
        return load_arrays(cls, folder, restaurant_count=summary["restaurants"], **given)


def _known_days(queries: pd.DataFrame, history: ReviewColumns, id_hashes: np.ndarray) -> np.ndarray:
    """The day of each review that the history already holds, and NaN for a new one.

    Computing its features as of that day keeps its own votes out, whatever date the caller gave.
    An undated review matches any review that its author wrote of that business.
    """
    known = {"user": history.user, "business": history.business, "day": history.day}
    pairs = queries.reset_index().merge(pd.DataFrame(known | {"known_hash": id_hashes}))
    same = pairs[(pairs["id_hash"] == pairs["known_hash"]) | ~pairs["dated"]]
    return same.groupby("index")["day"].min().reindex(queries.index).to_numpy(np.float64)


def _id_hashes(connection: sql.Connection) -> np.ndarray:
    """A 32-bit hash of each id in `reviews`, which is enough to tell one author's reviews apart."""
    # `md5_number_lower` is a macro that goes through a string of bits, and is four times slower.
    query = "SELECT (md5_number(review_id) >> 96)::UINTEGER AS bits FROM reviews"
    return connection.sql(query).fetchnumpy()["bits"]


def _parse_dates(given: pd.Series) -> pd.Series:
    dates = pd.to_datetime(given.astype(str), errors="coerce", format="ISO8601", utc=True)
    return _require_valid(given, dates.dt.tz_localize(None), "a date such as 2022-01-31")


def _parse_stars(given: pd.Series) -> pd.Series:
    stars = pd.to_numeric(given.astype(str), errors="coerce")
    return _require_valid(given, stars.where(stars.between(1, 5)), "a number from 1 to 5")


def _require_valid(given: pd.Series, parsed: pd.Series, expected: str) -> pd.Series:
    if len(wrong := given[given.notna() & parsed.isna()]):
        cause = f"A review's {given.name} field is {str(wrong.iloc[0])[:40]!r}."
        raise PipelineError(cause, f"Give {expected}, or leave it out.")
    return parsed
