import numpy as np
import pandas as pd
import pytest

from tests.learning.planted import BUSINESSES, REVIEWS, UNTIL, inputs_of, with_opinions
from yelp_pipeline.rating import features as module
from yelp_pipeline.rating.factorisation import predict_als
from yelp_pipeline.rating.history import RatingHistory
from yelp_pipeline.rating.model import FittedRating


@pytest.fixture(scope="module")
def inputs(make_snapshot):
    return with_opinions(inputs_of(make_snapshot))


@pytest.fixture(scope="module")
def model(inputs):
    return FittedRating.train(inputs, UNTIL).with_features(inputs)


def predict(model, *pairs):
    rows = pd.DataFrame(pairs, columns=["user_id", "business_id"])
    return model.predict(rows)["predicted_stars"].to_numpy()


def test_it_finds_good_places_and_generous_users(model):
    usual, worse, generous = predict(model, ("u001", "b00"), ("u001", "b01"), ("u000", "b00"))
    assert usual - worse == pytest.approx(1.1, abs=0.3)
    assert generous - usual == pytest.approx(0.7, abs=0.3)


def test_what_is_known_of_a_pair_is_still_used(model):
    pairs = ("?", "b00"), ("?", "b01"), ("u000", "?"), ("u001", "?"), ("?", "?")
    good, bad, generous, usual, neither = predict(model, *pairs)
    assert good > neither > bad and generous > usual
    assert neither == pytest.approx(np.mean([row["stars"] for row in REVIEWS]), abs=0.25)


def test_a_new_branch_takes_after_its_chain(model, make_snapshot):
    branches = [
        {"business_id": f"new{place}", "name": f"The PLACE{place} - Uptown"} for place in (0, 1)
    ]
    first = [{"user_id": "u050", "business_id": row["business_id"]} for row in branches]
    other_inputs = with_opinions(inputs_of(make_snapshot, REVIEWS + first, BUSINESSES + branches))
    good, bad = predict(model.fitted.with_features(other_inputs), ("?", "new0"), ("?", "new1"))
    assert good > bad + 0.2


def test_words_count_beside_the_stars(model, make_snapshot):
    places = [{"business_id": word} for word in ("superb", "soggy")]
    same_stars = [
        {"user_id": f"u{user:03}", "business_id": word, "date": "2020-12-01", "text": word}
        for word in ("superb", "soggy")
        for user in range(20)
    ]
    other_inputs = with_opinions(
        inputs_of(make_snapshot, REVIEWS + same_stars, BUSINESSES + places)
    )
    praised, blamed = predict(
        model.fitted.with_features(other_inputs), ("?", "superb"), ("?", "soggy")
    )
    assert praised > blamed + 0.2


def test_an_earlier_day_knows_what_a_snapshot_of_that_day_does(model, inputs, make_snapshot):
    past = with_opinions(inputs_of(make_snapshot, as_of=UNTIL))
    pairs = [(row["user_id"], row["business_id"]) for row in REVIEWS[:200]]
    earlier = predict(model.fitted.with_features(inputs, UNTIL), *pairs)
    assert np.allclose(earlier, predict(model.fitted.with_features(past), *pairs), atol=1e-5)
    assert not np.allclose(earlier, predict(model, *pairs), atol=1e-2)


def test_the_quick_stars_are_the_weighted_terms(model, inputs, monkeypatch):
    monkeypatch.setattr(module, "PAIRS_PER_CHUNK", 1000)
    users, businesses = (inputs.snapshot.reviews[name].to_numpy() for name in ("user", "business"))
    plain = (
        model.features.mean + model.features.design_matrix(users, businesses) @ model.fitted.weights
    )
    stars = model.stars(users, businesses)
    assert stars.dtype == np.float32 and np.allclose(stars, plain.clip(1, 5), atol=1e-5)


def test_the_factorisation_finds_tastes_that_no_bias_explains():
    users, places = (each.ravel() for each in np.indices((200, 200)))
    stars = np.where(users % 2 == places % 2, 5.0, 1.0)
    seen = np.random.default_rng(0).random(len(stars)) < 0.8
    ratings = RatingHistory(users[seen], places[seen], stars[seen], None, None, None, 200, 200)
    assert np.abs(predict_als(ratings, users[~seen], places[~seen]) - stars[~seen]).max() < 0.6


def test_the_factorisation_is_reported_beside_it(model, inputs):
    metrics = model.fitted.evaluate(inputs, UNTIL).metrics
    assert max(metrics["rmse"], metrics["factorisation/rmse"]) < 0.8 * metrics["baseline/rmse"]
