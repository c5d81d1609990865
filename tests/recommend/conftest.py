from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import write_json
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lists.builder import ListBuilder
from yelp_pipeline.recommend.lists.fill import ListRules
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.model import FittedRecommender, RecommenderModel
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.recommend.shards import write_candidates
from yelp_pipeline.release.tables import add_final_lists
from yelp_pipeline.settings import Settings

NO_REASON = {"like_business": None, "like_stars": 0}


class Scripted:
    """A recommender that returns what a test tells it to: ids, or dicts with more to say."""

    def __init__(self, snapshot, ranked):
        users = snapshot.connect().sql("SELECT user_id, user FROM users").fetchall()
        numbers = {each: number for number, each in enumerate(snapshot.businesses["business_id"])}
        rows = [
            NO_REASON
            | {"user": user, "score": 100.0 - place}
            | (row if isinstance(row, dict) else {"business": row})
            for user_id, user in users
            for place, row in enumerate(ranked.get(user_id, []))
        ]
        self.rows = pd.DataFrame(rows, columns=["user", "business", "score", *NO_REASON])
        for column in ("business", "like_business"):
            self.rows[column] = [numbers.get(each, -1) for each in self.rows[column]]
        whole = dict.fromkeys(["user", "business", "like_business", "like_stars"], int)
        self.rows = self.rows.astype(whole | {"score": float})

    @property
    def star_predictor(self):
        return FixedStars()

    def with_features(self, inputs, profiler, day):
        return self

    def recommend(self, users, metros, depth):
        return self.rows[self.rows["user"].isin(users)].groupby("user").head(depth)


class FixedStars:
    def stars(self, users, businesses):
        return np.full(len(users), 3.25, np.float32)


@dataclass
class Built:
    inputs: StepInputs
    model: RecommenderModel
    folder: object = field(repr=False)

    def view(self, name, blocked=()):
        with sql.connect() as connection:
            add_final_lists(connection, self.inputs, blocked, self.model.builder.rules)
            return connection.sql(f"FROM {name}").df()

    def lists(self, blocked=(), column="business_id"):
        rows = self.view("recommendations", blocked)
        return rows.groupby("user_id")[column].agg(list).to_dict()

    def release(self, blocked=()):
        """Its recommender is not installed, so look-ups answer from the stored rows."""
        rules, model = self.model.builder.rules, self.folder / "model"
        write_json(model / "lists.json", {"recommender": "not_installed:Scripted"})

        def connect():
            add_final_lists(connection := sql.connect(), self.inputs, blocked, rules)
            return connection.execute("""ATTACH ':memory:' AS published;
                CREATE TABLE published.recommendations AS FROM recommendations;
                CREATE TABLE published.restaurants AS FROM catalogue""")

        return SimpleNamespace(
            manifest=SimpleNamespace(release_id="", as_of="", synthetic=True, deleted=[]),
            excluded=list(blocked),
            list_rules=rules,
            connect=connect,
            lookup=(self.folder / "lookup").joinpath,
            model_folder=lambda name: model,
        )


@pytest.fixture(scope="session")
def scripted_model():
    def make(snapshot, ranked, rating=None, **rules):
        state = ListState.build(snapshot, snapshot.as_of)
        recommender = Scripted(snapshot, ranked)
        builder = ListBuilder(recommender, state, ListRules(**rules), rating or FixedStars())
        return RecommenderModel(
            FittedRecommender(SimpleNamespace(metrics={}), recommender), builder
        )

    return make


@pytest.fixture(scope="session")
def build(scripted_model, tmp_path_factory):
    """Run the list steps on a snapshot, with scripted rankings by user id."""

    def make(snapshot, ranked, shards=1, **options):
        folder = tmp_path_factory.mktemp("release")
        steps = ["popular", *(f"lists_{shard:03}" for shard in range(shards))]
        folders = {name: folder / "lookup" / name for name in steps}
        for path in folders.values():
            path.mkdir(parents=True)
        (folder / "lookup/snapshot").symlink_to(snapshot.folder)
        inputs = StepInputs(Settings(), folders | {"snapshot": snapshot.folder})
        model = scripted_model(snapshot, ranked, **options)
        model.builder.state.write_tables(folders["popular"])
        for shard, name in enumerate(steps[1:]):
            write_candidates(model, model.builder.rating, shard, shards, folders[name])
        return Built(inputs, model, folder)

    return make


@pytest.fixture(scope="session")
def town():
    """Restaurants `a00`, `a01`, ... a kilometre apart, each less popular than the one before."""

    def make(prefix, count, latitude=40.0, **changes):
        ids = [f"{prefix}{number:02}" for number in range(count)]
        businesses = [
            {"business_id": each, "city": prefix.upper(), "latitude": latitude + number / 111.195}
            | changes.get(each, {})
            for number, each in enumerate(ids)
        ]
        days = pd.date_range(end="2020-06-01", periods=count)[::-1].strftime("%F")
        reviews = [
            {"user_id": f"local-{prefix}", "business_id": each, "date": day}
            for each, day in zip(ids, days, strict=True)
        ]
        return businesses, reviews

    return make


@pytest.fixture(scope="session")
def make_ratings():
    """UserRatings in one metro, from a matrix of users by restaurants with 0 for none."""

    def make(stars):
        cells = csr_array(np.array(stars, np.int8))
        count = cells.shape[1]
        rows = cells.indptr.astype(int), cells.indices, cells.data, np.arange(cells.nnz)
        return UserRatings(*rows, np.zeros(count, int), np.ones(count, bool))

    return make
