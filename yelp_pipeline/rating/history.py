"""The ratings before a day, as arrays."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pyarrow.parquet as pq

from yelp_pipeline.learning.inputs import StepInputs


@dataclass
class RatingHistory:
    """The reviews before a day. Sums have an extra last row, for an unknown user or business."""

    user: np.ndarray
    business: np.ndarray
    stars: np.ndarray
    opinion: np.ndarray
    """The stars that the text suggests, or the stars given if there is no text."""
    age: np.ndarray
    in_scope: np.ndarray
    user_count: int
    business_count: int

    @classmethod
    def before(cls, inputs: StepInputs, day: date) -> Self:
        snapshot = inputs.snapshot
        reviews = snapshot.reviews.iloc[: snapshot.reviews_before(day)]
        stars = reviews["stars"].to_numpy(np.float32)
        opinion = inputs.review_scores["opinion"].to_numpy(np.float32)[: len(reviews)]
        age = np.datetime64(day) - reviews["date"].to_numpy().astype("datetime64[D]")
        return cls(
            reviews["user"].to_numpy(np.intp),
            reviews["business"].to_numpy(np.intp),
            stars,
            np.where(np.isnan(opinion), stars, opinion),
            age.astype(np.float32),
            reviews["in_scope"].to_numpy(),
            snapshot.user_count,
            pq.read_metadata(snapshot.folder / "businesses.parquet").num_rows,
        )

    def by_user(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.user, values, self.user_count + 1)

    def by_business(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.business, values, self.business_count + 1)
