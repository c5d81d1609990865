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
from yelp_pipeline.recommend.audience import find_audience
from yelp_pipeline.recommend.base import Recommender
from yelp_pipeline.recommend.facts import Facts
from yelp_pipeline.recommend.fill import LIST_LENGTH, allow
from yelp_pipeline.recommend.lists import ListMaker
from yelp_pipeline.recommend.measure import measure_lists
from yelp_pipeline.restaurants.profiles import Profiler

# By name, so that each one's libraries load only when it is chosen.
RECOMMENDERS = {
    "ranker": "yelp_pipeline.recommend.ranker.model:Ranker",
    "item_neighbours": "yelp_pipeline.recommend.item_neighbours:ItemNeighbours",
    "quality_hybrid": "yelp_pipeline.recommend.quality_hybrid.model:QualityHybrid",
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
    facts: Facts | None = None

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        profiler, chosen = Profiler.load(evidence.folders["profiler"]), evidence.settings.lists
        kind = resolve_name(RECOMMENDERS[chosen.recommender])
        return cls(profiler, kind.train(evidence, profiler, until), chosen.variety)

    def measure(self, evidence: Evidence, since: date) -> Measurement:
        measured = measure_lists(self.at(evidence, since).maker, evidence.snapshot, since)
        carried = {f"restaurants/{name}": value for name, value in self.profiler.metrics.items()}
        return replace(measured, metrics=measured.metrics | carried)

    def at(self, evidence: Evidence, day: date | None = None) -> Self:
        day = day or evidence.snapshot.as_of
        return replace(
            self,
            recommender=self.recommender.at(evidence, self.profiler, day),
            variety=evidence.settings.lists.variety,
            facts=Facts.gather(evidence.snapshot, day),
        )

    @property
    def maker(self) -> ListMaker:
        assert self.facts, "Call `at` or `load` first."
        return ListMaker(self.recommender, self.facts, self.variety)

    @cached_property
    def audience(self) -> pd.DataFrame:
        return find_audience(self.maker.facts)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The lists as published before any block, in the order asked, with each user once.

        A user who is unknown or cannot be placed gets no rows. Stars come from the `rating` model.
        """
        users = self._numbers("users", "user_id", rows["user_id"].dropna().astype(str).unique())
        lists = self.maker.make(self.audience[self.audience["user"].isin(users)])
        with self.maker.facts.connect() as connection:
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
        known = Ids({column: self.maker.facts.tables[table][column]})
        return known.numbers(pd.DataFrame({column: ids}, dtype=str), column)

    def save(self, folder: Path) -> None:
        settings = {"recommender": self.recommender.name, "variety": self.variety}
        write_json(folder / "lists.json", settings)
        parts: dict[str, Profiler | Recommender | Facts] = {
            "profiler": self.profiler,
            "recommender": self.recommender,
            "facts": self.maker.facts,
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
        profiler, facts = Profiler.load(folder / "profiler"), Facts.load(folder / "facts")
        return cls(profiler, recommender, settings["variety"], facts)
