"""The facts of the quality model: every earlier review in a few bytes, and who wrote it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.snapshot.tables import Snapshot

MOST_COUNTED = np.iinfo(np.int16).max
NO_VOTES = -1
FIRST_YEAR = 2000


@dataclass
class Reviews:
    """Columns of equal length. A user or business of -1 is unknown, as are `NO_VOTES`."""

    user: np.ndarray
    business: np.ndarray
    day: np.ndarray
    stars: np.ndarray
    tokens: np.ndarray
    votes: np.ndarray
    in_scope: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        """The snapshot's reviews, in its order, which is by date."""
        reviews = evidence.snapshot.reviews
        return cls(
            reviews["user"].to_numpy(),
            reviews["business"].to_numpy(),
            day_number(reviews["date"].to_numpy()),
            reviews["stars"].to_numpy(),
            counted(evidence.tokens.lengths),
            counted(reviews["votes"].clip(lower=0).fillna(NO_VOTES).to_numpy()),
            reviews["in_scope"].to_numpy(),
        )

    def __len__(self) -> int:
        return len(self.day)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})


def counted(counts: np.ndarray) -> np.ndarray:
    return np.minimum(counts, MOST_COUNTED).astype(np.int16)


@dataclass
class Authors:
    """What the user records say. Each array has one more row, the last, for an unknown user."""

    joined: np.ndarray
    """A day number, or NaN."""
    elite: np.ndarray
    """A bit for each elite year, from `FIRST_YEAR`."""
    friends: np.ndarray

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        query = sql.script(__file__, "authors")
        columns = snapshot.connect().execute(query, {"first_year": FIRST_YEAR}).fetchnumpy()
        return cls(**columns)
