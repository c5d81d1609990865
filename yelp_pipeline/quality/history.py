"""The history behind the quality features: compact columns of reviews and their authors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.snapshot.tables import Snapshot

MAX_COUNT = np.iinfo(np.int16).max
NO_VOTES = -1
FIRST_YEAR = 2000


@dataclass
class ReviewColumns:
    """One array per column. An unknown user or business is -1, and unknown votes are `NO_VOTES`."""

    user: np.ndarray
    business: np.ndarray
    day: np.ndarray
    stars: np.ndarray
    tokens: np.ndarray
    votes: np.ndarray
    in_scope: np.ndarray

    @classmethod
    def from_inputs(cls, inputs: StepInputs) -> Self:
        """The snapshot's reviews, in its order, which is by date."""
        reviews = inputs.snapshot.reviews
        return cls(
            reviews["user"].to_numpy(),
            reviews["business"].to_numpy(),
            day_number(reviews["date"].to_numpy()),
            reviews["stars"].to_numpy(),
            clip_to_int16(inputs.tokens.lengths),
            clip_to_int16(reviews["votes"].clip(lower=0).fillna(NO_VOTES).to_numpy()),
            reviews["in_scope"].to_numpy(),
        )

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})


def clip_to_int16(counts: np.ndarray) -> np.ndarray:
    return np.minimum(counts, MAX_COUNT).astype(np.int16)


@dataclass
class AuthorProfiles:
    """Columns of the user records. Each has one extra row at the end, for an unknown user."""

    joined: np.ndarray
    """A day number, or NaN."""
    elite: np.ndarray
    """A bit for each elite year, from `FIRST_YEAR`."""
    friends: np.ndarray

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> Self:
        query = sql.script(__file__, "authors")
        columns = snapshot.connect().execute(query, {"first_year": FIRST_YEAR}).fetchnumpy()
        return cls(**columns)
