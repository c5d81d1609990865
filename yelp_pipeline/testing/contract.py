"""What every recommender must do."""

import shutil
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from yelp_pipeline.core import resources
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.demo.generator import generate
from yelp_pipeline.ingest.load import ingest
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.model import FittedRecommender, RecommenderModel
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import Lists
from yelp_pipeline.settings.recommenders import RECOMMENDERS

REVIEWS = 4000
DEPTH = 15
COLUMNS = {"user", "business", "score", "like_business", "like_stars"}


@dataclass
class Case:
    """A model that was trained and brought up to date on a day well before the as-of date."""

    inputs: StepInputs

    def __post_init__(self) -> None:
        self.snapshot = snapshot = self.inputs.snapshot
        self.day = snapshot.as_of - timedelta(days=180)
        self.model = FittedRecommender.train(self.inputs, self.day).with_features(
            self.inputs, self.day
        )
        self.earlier = snapshot.reviews.iloc[snapshot.in_scope_between(None, self.day)]
        self.audience = self.model.builder.state.audience.query("not by_friends").sample(
            frac=1, random_state=0
        )
        self.rows = self.ask(self.audience)

    def ask(self, audience: pd.DataFrame, model: RecommenderModel | None = None) -> pd.DataFrame:
        users, metros = audience["user"].to_numpy(), audience["metro"].to_numpy()
        return (model or self.model).builder.recommender.recommend(users, metros, DEPTH)


class RecommenderContract:
    """Subclass it in a test file, under a name that starts with `Test`, and set `recommender`."""

    recommender: ClassVar[str]
    """The import path, as in the settings."""
    options: ClassVar[dict[str, Any]] = {}

    @pytest.fixture(scope="class")
    @classmethod
    def inputs(cls, tmp_path_factory: pytest.TempPathFactory) -> StepInputs:
        """Everything that a recommender is trained from, on generated data."""
        folder = tmp_path_factory.mktemp("contract")
        settings = Settings(home=folder / "home", lists=Lists(recommender="item_neighbours"))
        generate(folder / "source", REVIEWS)
        ingest(settings, folder / "source")
        return inputs_for(settings, None, "train_recommender")

    @pytest.fixture(scope="class")
    @classmethod
    def case(cls, inputs: StepInputs) -> Case:
        chosen: dict[str, Any] = {"lists": {"recommender": cls.recommender}}
        if cls.recommender not in RECOMMENDERS:
            tested = {"path": cls.recommender, "options": cls.options}
            chosen = {"lists": {"recommender": "tested"}, "recommenders": {"tested": tested}}
        return Case(StepInputs(Settings(**chosen), inputs.folders))

    def test_rows_come_in_the_order_of_the_users_and_best_first(self, case: Case) -> None:
        rows = case.rows
        assert set(rows) == COLUMNS
        assert rows["user"].nunique() > 50
        assert np.isfinite(rows["score"]).all()
        assert rows["user"].value_counts().max() == DEPTH
        turn = pd.Index(case.audience["user"]).get_indexer(rows["user"])
        assert list(np.lexsort((rows["business"], -rows["score"], turn))) == list(range(len(rows)))

    def test_restaurants_are_distinct_open_new_and_in_the_metro(self, case: Case) -> None:
        rows = case.rows.merge(case.audience, on="user")
        restaurants = case.snapshot.restaurants.iloc[rows["business"]]
        assert not rows.duplicated(["user", "business"]).any()
        assert restaurants["is_open"].all()
        assert list(restaurants["metro"]) == list(rows["metro"])
        assert rows["business"].isin(case.earlier["business"]).all()
        assert rows.merge(case.earlier, on=["user", "business"]).empty

    def test_a_cited_restaurant_got_those_stars_from_the_user(self, case: Case) -> None:
        cited = case.rows[case.rows["like_business"] >= 0]
        latest = case.earlier.groupby(["user", "business"])["stars"].last()
        given = latest[list(zip(cited["user"], cited["like_business"], strict=True))]
        assert list(given) == list(cited["like_stars"])
        assert set(given) <= {4, 5}
        assert not case.rows["like_stars"][case.rows["like_business"] < 0].any()

    def test_nobody_gets_nothing(self, case: Case) -> None:
        none = case.ask(case.audience[:0])
        assert (len(none), set(none)) == (0, COLUMNS)
        assert case.model.predict(pd.DataFrame({"user_id": ["no such user"]})).empty

    def test_a_user_of_whom_nothing_is_known_gets_valid_rows_or_none(self, case: Case) -> None:
        unknown = np.setdiff1d(
            np.arange(case.snapshot.user_count), case.model.builder.state.audience["user"]
        )[:3]
        rows = case.ask(pd.DataFrame({"user": unknown, "metro": 0}))
        assert len(unknown) == 3
        assert np.isfinite(rows["score"]).all()
        assert (rows["like_business"] == -1).all()

    def test_rows_do_not_depend_on_the_batch_or_the_threads(
        self, case: Case, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setattr(resources.limits, "threads", resources.limits.threads + 2)
        parts = [case.ask(case.audience[start:stop]) for start, stop in [(0, 1), (1, 8), (8, None)]]
        assert_frame_equal(pd.concat(parts, ignore_index=True), case.rows, check_exact=True)

    def test_a_loaded_model_answers_and_refreshes_alike(self, case: Case, tmp_path: Path) -> None:
        case.model.save(tmp_path)
        loaded = RecommenderModel.load(tmp_path)
        for model in (loaded, loaded.fitted.with_features(case.inputs, case.day)):
            assert_frame_equal(case.ask(case.audience, model), case.rows, check_exact=True)
        asked = pd.DataFrame({"user_id": case.model.builder.state.column("users", "user_id")[:40]})
        assert_frame_equal(loaded.predict(asked), case.model.predict(asked))

    def test_nothing_from_the_day_on_reaches_the_lists(self, case: Case, tmp_path: Path) -> None:
        """The later reviews trade authors, restaurants, stars, votes and scores, and so texts."""
        folders, random = dict(case.inputs.folders), np.random.default_rng(0)
        first = case.snapshot.reviews_before(case.day)
        for step, file, groups in [
            ("snapshot", "reviews", [["user"], ["business", "in_scope"], ["stars"], ["votes"]]),
            ("review_scores", "scores", [["sentiment"], ["opinion"], ["quality"]]),
        ]:
            folders[step] = shutil.copytree(folders[step], tmp_path / step)
            table = pq.read_table(path := folders[step] / f"{file}.parquet")
            for names in groups:
                order = np.r_[:first, first + random.permutation(len(table) - first)]
                for name in names:
                    table = table.set_column(
                        table.column_names.index(name), name, table[name].take(order)
                    )
            pq.write_table(table, path)

        changed = Case(replace(case.inputs, folders=folders))

        assert not changed.snapshot.reviews.equals(case.snapshot.reviews)
        assert_frame_equal(changed.rows, case.rows, check_exact=True)

    def test_a_score_is_explained_by_yelps_ids(self, case: Case) -> None:
        rows = case.rows[case.rows["user"] == case.rows["user"].iloc[0]]
        user_id = case.model.builder.state.column("users", "user_id")[rows["user"].iloc[0]]
        ids = list(case.snapshot.restaurants["business_id"][rows["business"]])
        parts = case.model.explain(user_id, ids)
        assert list(parts.index) == ids
        # A part that is the same for every restaurant may be left out.
        assert np.ptp(parts.sum(axis=1).to_numpy() - rows["score"].to_numpy()) < 1e-3
        with pytest.raises(PipelineError, match="does not know nowhere"):
            case.model.explain(user_id, [*ids, "nowhere"])
