"""The rating model's part in the order of a list."""

import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from yelp_pipeline.learning.arrays import save_arrays
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.rating.model import FittedRating, RatingModel
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.recommend.recommenders.ranker import training
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.objective import ListObjective
from yelp_pipeline.release.reader import Release

EVERYONE = np.arange(400)


class StarsByRestaurant:
    def __init__(self, stars):
        self.stars = np.asarray(stars, np.float32)

    def predictor(self, weights):
        return lambda users, businesses: self.stars[businesses]


def objective_of(stars):
    return ListObjective(FittedRating(np.empty(0)), StarsByRestaurant(stars))


@pytest.fixture
def inputs(published_home):
    return Release.live(published_home.paths).inputs(published_home)


@pytest.fixture
def model(inputs):
    return RecommenderModel.load(inputs.model_folder("recommender"))


def ranked(model):
    audience = model.builder.state.audience.query("not by_friends")[:200]
    users, metros = audience["user"].to_numpy(), audience["metro"].to_numpy()
    return model.builder.recommender.recommend(users, metros, 10)


def test_restaurants_that_would_disappoint_leave_the_top(town, town_model, batch_on):
    batch, is_poor = batch_on(town[0], 600, EVERYONE), np.arange(120) % 3 == 0

    by_visits, _ = town_model.rank(batch, 32)
    by_likes, _ = town_model.rank(batch, 32, objective_of(np.where(is_poor, 2.2, 4.2)))

    assert is_poor[by_visits[:, :10]].mean() > 0.2
    assert is_poor[by_likes[:, :10]].mean() < 0.01
    assert_array_equal(np.sort(by_visits), np.sort(by_likes))


def test_more_stars_never_lower_a_score_and_matter_most_where_a_visit_is_at_risk(town, batch_on):
    stars = [1, 2, 3, 4, 5]
    terms = objective_of(stars).terms(batch_on(town[0], 600, [0]), np.arange(5)[None])

    [gains] = np.diff(terms["liking/chance"] + terms["liking/risk"])

    assert (gains > 0).all()
    assert gains[2] > 5 * gains[3]


def test_only_the_less_reviewed_restaurants_get_the_long_tail_bonus(make_dataset, batch_on):
    counts = [1, 4, 40, 60, *[10] * 30]
    visits = [(user, place, 0, 4) for place, count in enumerate(counts) for user in range(count)]
    batch = batch_on(make_dataset(visits, np.arange(len(counts))), 1, [0])

    [bonus] = objective_of([4] * 4).terms(batch, np.arange(4)[None])["long_tail/bonus"]

    assert bonus[0] > bonus[1] > bonus[2] == bonus[3] == 0


def test_explain_shows_the_rating_models_stars_as_a_group(inputs, model):
    user_id = model.builder.state.column("users", "user_id")[ranked(model)["user"][0]]
    ids = inputs.snapshot.restaurants["business_id"][:50].tolist()
    rating = RatingModel.load(inputs.model_folder("rating"))
    stars = rating.predict(pd.DataFrame({"user_id": user_id, "business_id": ids}))

    liking = model.explain(user_id, ids)["liking"].to_numpy()

    assert np.ptp(liking) > 0.5
    assert (np.diff(liking[np.argsort(stars["predicted_stars"])]) > -1e-5).all()


def test_an_earlier_day_has_the_rating_features_of_that_day(inputs, model):
    day = inputs.snapshot.as_of - timedelta(days=180)
    rating = RatingModel.load(inputs.model_folder("rating"))

    used = model.fitted.with_features(inputs, day).builder.recommender.objective.features

    assert_array_equal(
        used.businesses, rating.fitted.with_features(inputs, day).features.businesses
    )
    assert not np.array_equal(used.businesses, rating.features.businesses)


def test_the_texts_of_the_reviews_change_the_order(inputs, model):
    day, turned = inputs.snapshot.as_of - timedelta(days=1), replace(inputs)
    turned.review_scores = inputs.review_scores.eval("opinion = 6 - opinion")

    before, after = (ranked(model.fitted.with_features(each, day)) for each in (inputs, turned))

    assert (before["business"] != after["business"]).mean() > 0.2


def test_a_later_rating_version_changes_no_order(inputs, model, tmp_path):
    shutil.copytree(inputs.model_folder("rating"), tmp_path / "model")
    weights = RatingModel.load(inputs.model_folder("rating")).fitted.weights
    save_arrays(FittedRating(-weights), tmp_path / "model/blend")
    later = StepInputs(inputs.settings, inputs.folders | {"gate_rating": tmp_path})

    assert_frame_equal(ranked(model.fitted.with_features(later)), ranked(model))


def test_a_version_without_a_rating_model_still_ranks_by_visits(inputs, tmp_path):
    folder = shutil.copytree(inputs.model_folder("recommender"), tmp_path / "model")
    shutil.rmtree(folder / "recommender/objective")

    ranker = RecommenderModel.load(folder).fitted.with_features(inputs).builder.recommender

    user, metro = np.array([0]), np.array([0])
    _, scores = ranker.parameters.stages.rank(UserBatch(ranker.state, user, metro), 32)
    assert_allclose(ranker.recommend(user, metro, 10)["score"], scores[0, :10])
    assert "liking" not in ranker.explain(0, np.arange(3))


def test_a_retired_feature_serves_only_the_versions_that_have_it(
    town, town_model, train, batch_on, monkeypatch
):
    assert "newness/age" not in {*town_model.retrieval.features, *town_model.reranker.features}
    with monkeypatch.context() as patch:
        patch.setattr(training, "RETIRED_FEATURES", set())
        earlier = train(town[0])

    assert "newness/age" in earlier.retrieval.features
    assert np.isfinite(earlier.rank(batch_on(town[0], 600, EVERYONE), 24)[1]).all()
