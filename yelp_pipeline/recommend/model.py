"""The registered `recommender`: any one recommender, with the rules of a list."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.evaluation.comparison import HISTORIES, compare_lists
from yelp_pipeline.evaluation.held_out import CUTOFF, HeldOutVisits
from yelp_pipeline.learning.arrays import load_arrays, load_tables, save_arrays, save_tables
from yelp_pipeline.learning.ids import IdIndex
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.model import Evaluation, FittedModel, Model
from yelp_pipeline.recommend.lists.builder import SCHEMA, ListBuilder, fill_up
from yelp_pipeline.recommend.lists.fill import ListRules, set_allowed
from yelp_pipeline.recommend.lists.stars import StarPredictor
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.base import RecommenderParameters
from yelp_pipeline.recommend.recommenders.loading import (
    chosen_class,
    load_recommender,
    reference_to,
)
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.snapshot.tables import Snapshot

MAX_EVALUATED_USERS = 20_000
MOST_REVIEWED = "SELECT * REPLACE (reviews::FLOAT AS popularity) FROM catalogue"


@dataclass(frozen=True)
class FittedRecommender(FittedModel):
    profiler: RestaurantProfiler
    parameters: RecommenderParameters

    @classmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        profiler = RestaurantProfiler.load(inputs.folders["profiler"])
        return cls(profiler, chosen_class(inputs.settings).train(inputs, profiler, until))

    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        """Score the lists of the day `since`, beside each metro's most reviewed restaurants."""
        model, snapshot = self.with_features(inputs, since), inputs.snapshot
        later = snapshot.reviews.iloc[snapshot.in_scope_between(since, snapshot.as_of)]
        held_out = model.hold_out(snapshot, since, later)
        carried = {f"restaurants/{name}": value for name, value in self.profiler.metrics.items()}
        if not held_out.is_scored.any():
            return Evaluation(np.empty(0), np.empty(0), metrics=carried)
        lists, baseline = model.lists_of(held_out), model.popular_lists_of(held_out)
        categories = model.builder.state.tables["catalogue"]["categories"]
        slices = model.slices_of(held_out.users[held_out.is_scored])
        found = compare_lists(held_out, lists, baseline, categories, slices)
        return replace(found, metrics=found.metrics | carried)

    def with_features(self, inputs: StepInputs, day: date | None = None) -> "RecommenderModel":
        # The dishes are as of the snapshot's date, so the lists of an earlier day cannot cite them.
        dishes = None if day else inputs.folders["opinions"] / "restaurant_dishes.parquet"
        day = day or inputs.snapshot.as_of
        recommender = self.parameters.with_features(inputs, self.profiler, day)
        state = ListState.build(inputs.snapshot, day, dishes)
        rules = ListRules.of(dict(inputs.settings.lists))
        rating = recommender.star_predictor or StarPredictor.served(inputs, day)
        return RecommenderModel(self, ListBuilder(recommender, state, rules, rating))


@dataclass
class RecommenderModel(Model):
    name = "recommender"
    features_version = 1
    summary = (
        "Open restaurants for each user, in their home metro and new to them. It is measured "
        "on the restaurants that users went on to give 4 or 5 stars, and on the share of their "
        "visits to listed ones that got 1 or 2, so it sees no visit without a review. "
        "Whether a restaurant is open is known only as of the export."
    )
    score_name = "NDCG@10"
    baseline_name = "popularity"
    example: ClassVar[dict[str, Any]] = {"user_id": "a-user-id"}
    required = ("user_id",)
    fitted_class = FittedRecommender

    fitted: FittedRecommender
    builder: ListBuilder

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The lists as published before any block, in the order asked, with each user once.

        A user who is unknown or cannot be placed gets no rows. Stars come from the `rating` model.
        """
        users = self._numbers("users", "user_id", rows["user_id"].dropna().astype(str).unique())
        audience = self.builder.state.audience
        lists = self.builder.make(audience[audience["user"].isin(users)])
        with self.builder.state.connect() as connection:
            connection.register("lists", lists)
            connection.register("asked", pa.table({"user": users, "slot": np.arange(len(users))}))
            set_allowed(connection, "FROM catalogue", rules=self.builder.rules)
            return connection.sql(f"""
                SELECT user_id, rank, business_id, score, source, reason
                FROM explained('lists', 'catalogue') JOIN asked USING (user) JOIN users USING (user)
                WHERE rank <= {self.builder.rules.size} ORDER BY slot, rank""").df()

    def explain(self, user_id: str, business_ids: list[str]) -> pd.DataFrame:
        """Contributions to the score, with a row per restaurant and a column per feature group."""
        [user] = self._numbers("users", "user_id", [user_id])
        businesses = self._numbers("catalogue", "business_id", business_ids)
        if user < 0 or (businesses < 0).any():
            unknown = user_id if user < 0 else business_ids[businesses.argmin()]
            raise PipelineError(f"The model does not know {unknown}.", "Check the id.")
        return self.builder.recommender.explain(int(user), businesses).set_axis(business_ids)

    def hold_out(self, snapshot: Snapshot, day: date, later: pd.DataFrame) -> HeldOutVisits:
        """The `later` reviews that the lists of `day` could have foreseen, of a sample of users."""
        state, columns = self.builder.state, ["user", "business", "stars"]
        earlier = snapshot.reviews[columns].iloc[snapshot.in_scope_between(None, day)]
        users, candidates = (
            state.audience["user"].to_numpy(),
            state.column("catalogue", "is_candidate"),
        )
        held_out = HeldOutVisits.from_reviews(earlier, later, users, candidates)
        return held_out.sample(MAX_EVALUATED_USERS)

    def lists_of(self, held_out: HeldOutVisits) -> pa.Table:
        audience = self.builder.state.audience
        builder = self.builder.with_size(CUTOFF)
        return builder.make(audience[audience["user"].isin(held_out.users)])

    def popular_lists_of(self, held_out: HeldOutVisits) -> pa.Table:
        state, rules = self.builder.state, ListRules(CUTOFF)
        return fill_up(state, held_out.users, SCHEMA.empty_table(), MOST_REVIEWED, rules)

    def slices_of(self, users: np.ndarray) -> dict[str, np.ndarray]:
        """`users` is sorted."""
        state = self.builder.state
        return _user_slices(state, state.audience[state.audience["user"].isin(users)])

    def outside_code(self) -> dict[str, tuple[str, ...]]:
        recommender = self.builder.recommender
        return {type(recommender).__module__: recommender.requirements}

    def _numbers(self, table: str, column: str, ids: Collection[str]) -> np.ndarray:
        known = IdIndex({column: self.builder.state.tables[table]})
        return known.numbers(pd.DataFrame({column: ids}, dtype=str), column)

    def save(self, folder: Path) -> None:
        builder = self.builder
        settings = {"recommender": reference_to(builder.recommender)} | builder.rules._asdict()
        write_json(folder / "lists.json", settings)
        if builder.rating and not builder.recommender.star_predictor:
            save_arrays(builder.rating, folder / "stars")
        # The list state is stored under the name "facts".
        for name in ("profiler", "recommender", "facts"):
            (folder / name).mkdir()
        self.fitted.profiler.save(folder / "profiler")
        builder.recommender.save(folder / "recommender")
        save_tables(builder.state.tables, folder / "facts")

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = read_json(folder / "lists.json")
        recommender = load_recommender(settings["recommender"], folder / "recommender")
        state = ListState(load_tables(folder / "facts"))
        rating = recommender.star_predictor
        if (folder / "stars").exists():
            rating = load_arrays(StarPredictor, folder / "stars")
        builder = ListBuilder(recommender, state, ListRules.of(settings), rating)
        profiler = RestaurantProfiler.load(folder / "profiler")
        return cls(FittedRecommender(profiler, recommender.parameters), builder)


def _user_slices(state: ListState, audience: pd.DataFrame) -> dict[str, np.ndarray]:
    """Label each user by home metro, and by how many restaurants they had reviewed."""
    metros, first = np.unique(state.column("catalogue", "metro"), return_index=True)
    names = state.column("catalogue", "metro_name")[first]
    users, visitors = audience["user"].to_numpy(), state.column("visited", "user")
    visits = np.searchsorted(visitors, users, "right") - np.searchsorted(visitors, users)
    return {
        "metro": names[np.searchsorted(metros, audience["metro"])].astype(str),
        "history": np.array(list(HISTORIES))[np.digitize(visits, list(HISTORIES.values())) - 1],
    }
