"""The registered `recommender`: one of the three recommenders, with the rules of a list."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.ids import Ids
from yelp_pipeline.learning.model import Measurement, Model
from yelp_pipeline.recommend.evaluate import measure_lists
from yelp_pipeline.recommend.lists.audience import find_audience
from yelp_pipeline.recommend.lists.builder import ListBuilder
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH, allow
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.restaurants.profiles import Profiler

# By name, so that each one's libraries load only when it is chosen.
RECOMMENDERS = {
    "ranker": "yelp_pipeline.recommend.recommenders.ranker.model:Ranker",
    "item_neighbours": "yelp_pipeline.recommend.recommenders.item_neighbours:ItemKNN",
    "quality_hybrid": "yelp_pipeline.recommend.recommenders.quality_hybrid.model:QualityHybrid",
}


@dataclass(frozen=True)
class RecommenderModel(Model):
    name = "recommender"
    features_version = 1
    summary = (
        "Ten open restaurants for each user, in their home metro and new to them. It is measured "
        "on the restaurants that users went on to give 4 or 5 stars, so it sees no visit without a "
        "review. Whether a restaurant is open is known only as of the export."
    )
    score_name = "NDCG@10"
    baseline_name = "popularity"
    example: ClassVar[dict[str, Any]] = {"user_id": "a-user-id"}
    required = ("user_id",)

    profiler: Profiler
    recommender: Recommender
    variety: float
    state: ListState | None = None

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        profiler, chosen = Profiler.load(evidence.folders["profiler"]), evidence.settings.lists
        kind = resolve_name(RECOMMENDERS[chosen.recommender])
        return cls(profiler, kind.train(evidence, profiler, until), chosen.variety)

    def measure(self, evidence: Evidence, since: date) -> Measurement:
        measured = measure_lists(self.at(evidence, since).builder, evidence.snapshot, since)
        carried = {f"restaurants/{name}": value for name, value in self.profiler.metrics.items()}
        return replace(measured, metrics=measured.metrics | carried)

    def at(self, evidence: Evidence, day: date | None = None) -> Self:
        day = day or evidence.snapshot.as_of
        return replace(
            self,
            recommender=self.recommender.at(evidence, self.profiler, day),
            variety=evidence.settings.lists.variety,
            state=ListState.gather(evidence.snapshot, day),
        )

    @property
    def builder(self) -> ListBuilder:
        assert self.state, "Call `at` or `load` first."
        return ListBuilder(self.recommender, self.state, self.variety)

    @cached_property
    def audience(self) -> pd.DataFrame:
        return find_audience(self.builder.state)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The lists as published before any block, in the order asked, with each user once.

        A user who is unknown or cannot be placed gets no rows. Stars come from the `rating` model.
        """
        users = self._numbers("users", "user_id", rows["user_id"].dropna().astype(str).unique())
        lists = self.builder.make(self.audience[self.audience["user"].isin(users)])
        with self.builder.state.connect() as connection:
            connection.register("lists", lists)
            connection.register("asked", pa.table({"user": users, "turn": np.arange(len(users))}))
            allow(connection, "FROM catalogue")
            return connection.sql(f"""
                SELECT user_id, rank, business_id, score, source, reason
                FROM explained('lists', 'catalogue') JOIN asked USING (user) JOIN users USING (user)
                WHERE rank <= {LIST_LENGTH} ORDER BY turn, rank""").df()

    def explain(self, user_id: str, business_ids: list[str]) -> pd.DataFrame:
        """What added to each restaurant's score: a row for each id, and a column for each cause."""
        [user] = self._numbers("users", "user_id", [user_id])
        businesses = self._numbers("catalogue", "business_id", business_ids)
        if user < 0 or (businesses < 0).any():
            unknown = user_id if user < 0 else business_ids[businesses.argmin()]
            raise PipelineError(f"The model does not know {unknown}.", "Check the id.")
        return self.recommender.explain(int(user), businesses).set_axis(business_ids)

    def _numbers(self, table: str, column: str, ids: Collection[str]) -> np.ndarray:
        known = Ids({column: self.builder.state.tables[table][column]})
        return known.numbers(pd.DataFrame({column: ids}, dtype=str), column)

    def save(self, folder: Path) -> None:
        settings = {"recommender": self.recommender.name, "variety": self.variety}
        write_json(folder / "lists.json", settings)
        parts: dict[str, Profiler | Recommender | ListState] = {
            "profiler": self.profiler,
            "recommender": self.recommender,
            "facts": self.builder.state,
        }
        for name, part in parts.items():
            (folder / name).mkdir()
            part.save(folder / name)

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = read_json(folder / "lists.json")
        recommender = resolve_name(RECOMMENDERS[settings["recommender"]]).load(
            folder / "recommender"
        )
        profiler, state = Profiler.load(folder / "profiler"), ListState.load(folder / "facts")
        return cls(profiler, recommender, settings["variety"], state)
