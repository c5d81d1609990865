"""The interface of every recommender. Users and restaurants are their numbers in the snapshot."""

from abc import ABC, abstractmethod
from datetime import date
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lists.stars import StarPredictor
from yelp_pipeline.restaurants.profiles import RestaurantProfiler


class RecommenderParameters(Protocol):
    """What training learns. It holds nothing about any one user or restaurant."""

    def with_features(
        self, inputs: StepInputs, profiler: RestaurantProfiler, day: date
    ) -> "Recommender":
        """A recommender with these parameters, and features from the data before `day`."""


class Recommender(ABC):
    """Parameters and as-of features together. `recommend.lists` turns its rankings into lists."""

    name: ClassVar[str] = "one from outside the package"
    requirements: ClassVar[tuple[str, ...]] = ()
    """The distributions that it imports beyond ours, which a registered version then requires."""
    parameters: RecommenderParameters

    @property
    def star_predictor(self) -> StarPredictor | None:
        """Its own copy of the rating model, if it has one. Its lists then need no second copy."""
        return None

    @classmethod
    @abstractmethod
    def train(
        cls, inputs: StepInputs, profiler: RestaurantProfiler, until: date
    ) -> RecommenderParameters:
        """Learn parameters from the reviews before `until`."""

    @abstractmethod
    def recommend(self, users: np.ndarray, metros: np.ndarray, depth: int) -> pd.DataFrame:
        """Up to `depth` rows for each user, best first, in the order of `users`.

        The restaurants are in the metro given for the user, open, reviewed before the day, and not
        by that user. A user with no history may get no rows. A user's rows do not depend on the
        rest of the batch, and ties go to the lower restaurant number.

        The columns are `user`, `business`, `score` and the facts that a reason may cite:
        `like_business`, a similar restaurant that the user gave `like_stars`, 4 or 5 (-1 and 0 if
        there is none).
        """

    @abstractmethod
    def explain(self, user: int, businesses: np.ndarray) -> pd.DataFrame:
        """Contributions to the score, with a row per restaurant and a column per feature group."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the parameters and the features into an existing folder."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Open what `save` wrote. Large arrays are memory-mapped, so this is quick at any size."""
