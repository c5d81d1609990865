"""The data for one paper's experiments. The pipeline's own steps build each part on first use."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.studies.findings import Finding
from yelp_pipeline.studies.options import StudyOptions
from yelp_pipeline.studies.presets import months_before

TEST_MONTHS = 6


@dataclass(eq=False)
class StudyData:
    settings: Settings
    """These have the paper's scope and the default recommender."""
    options: StudyOptions
    whole: Snapshot
    """The data before the paper's scope narrows it."""

    @property
    def split(self) -> date:
        return self.options.split or months_before(self.whole.as_of, TEST_MONTHS)

    @property
    def test_year(self) -> int:
        return self.options.test_year or self.whole.as_of.year - 1

    @cached_property
    def inputs(self) -> StepInputs:
        """The snapshot and the tokens of the whole period."""
        return inputs_for(self.settings, self.whole.as_of, "tokens")

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """The reviews in scope, indexed by their numbers."""
        return self.inputs.snapshot.reviews.query("in_scope")

    @cached_property
    def earlier(self) -> StepInputs:
        """What a refresh on the day of the split would have had, with all its models."""
        return inputs_for(self.settings, self.split, "gate_recommender")

    @cached_property
    def earlier_ratings(self) -> UserRatings:
        return UserRatings.before(self.earlier.snapshot, self.split)

    @cached_property
    def profiler(self) -> RestaurantProfiler:
        return RestaurantProfiler.load(self.earlier.folders["profiler"])

    @cached_property
    def all_later(self) -> pd.DataFrame:
        """The reviews from the split on, of restaurants in `earlier`, and numbered as there."""
        before = self.earlier.snapshot
        rows = self.whole.reviews.iloc[self.whole.in_scope_between(self.split, self.whole.as_of)]
        later = rows[["stars"]].assign(
            user=_renumber(self.whole, before, "users", "user_id")[rows["user"]],
            business=_renumber(self.whole, before, "restaurants", "business_id")[rows["business"]],
        )
        return later[later["business"] >= 0]

    @cached_property
    def later(self) -> pd.DataFrame:
        """Of those, each known user's first review of each new restaurant, sorted by user."""
        visits = self.earlier.snapshot.reviews.query("in_scope")[["user", "business"]]
        later = self.all_later[self.all_later["user"].isin(visits["user"])]
        later = later.drop_duplicates(["user", "business"]).merge(visits, how="left_anti")
        require(
            len(later), 20, f"reviews from {self.split} on, by known users of known restaurants"
        )
        return later.astype(np.int32).sort_values(["user", "business"], ignore_index=True)

    def texts(self, reviews: np.ndarray) -> list[str]:
        connection = self.inputs.snapshot.connect()
        connection.register("wanted", pd.DataFrame({"review": reviews}).reset_index())
        query = "SELECT text FROM wanted JOIN texts USING (review) ORDER BY index"
        return [text for (text,) in connection.sql(query).fetchall()]


Experiment = Callable[[StudyData], Iterator[Finding]]


def count_of(used: int, available: int, what: str) -> str:
    """Say how many rows a method used, and whether they are a sample."""
    return f"{used:,} {what}" + (f" (a sample of {available:,})" if used < available else "")


def require(found: int, minimum: int, what: str) -> None:
    if found < minimum:
        raise PipelineError(
            f"There are {found:,} {what}, and this needs {minimum:,}.",
            "Choose another place or period; `yelp-pipeline study --help` lists the options.",
        )


def _renumber(source: Snapshot, target: Snapshot, table: str, column: str) -> np.ndarray:
    """For each row of the source's table, the number of the same id in the target's, or -1."""
    old, new = (
        each.connect().sql(f"SELECT {column} FROM {table}").df() for each in (source, target)
    )
    return pd.Index(new[column]).get_indexer(old[column])
