"""The interface of every recommender."""

from abc import ABC, abstractmethod
from datetime import date
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.restaurants.profiles import Profiler


class Recommender(ABC):
    """Orders restaurants for users, both by their numbers in the snapshot.

    Rules that every list obeys (length, chains, variety, blocks, filling up) are applied
    afterwards, in one place.
    """

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def train(cls, evidence: Evidence, profiler: Profiler, until: date) -> Self:
        """Learn parameters from the reviews before `until`."""

    @abstractmethod
    def at(self, evidence: Evidence, profiler: Profiler, day: date) -> Self:
        """The same parameters, ready to recommend on `day`, knowing only what came before it."""

    @abstractmethod
    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        """Up to `depth` rows for each user, best first, in the order of `users`.

        The restaurants are in the metro given for the user, open, reviewed before the day, and not
        by that user. A user of whom nothing is known may get no rows. A user's rows do not depend
        on who else is asked for, and ties go to the lower restaurant number.

        The columns are `user`, `business`, `score` and what a reason may truthfully cite:
        `distance_km` to the nearest place that the user has visited (NaN if unknown), and
        `like_business`, a similar restaurant that the user gave `like_stars`, 4 or 5 (-1 and 0 if
        there is none).
        """

    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        """What added to each restaurant's score: a row for each, and a column for each cause.

        A recommender whose score has no parts gives no columns.
        """
        return pd.DataFrame(index=businesses)

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write into an existing folder all that `at`, `recommend` and `explain` need."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Open what `save` wrote. Large arrays are mapped, so that this is quick at any size."""
