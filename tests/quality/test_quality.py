import hashlib
from datetime import date

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.learning.planted import AS_OF, REVIEWS, UNTIL, inputs_of
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.quality import model as module
from yelp_pipeline.quality.features import feature_table
from yelp_pipeline.quality.model import LABEL_DELAY, FittedQuality

NEW = {"user_id": "u050", "business_id": "b01", "stars": 4, "text": "we had the fresh soup lunch"}


@pytest.fixture(scope="module")
def inputs(make_snapshot):
    return inputs_of(make_snapshot)


@pytest.fixture(scope="module")
def model(inputs):
    return FittedQuality.train(inputs, UNTIL).with_features(inputs)


def predict(model, *rows):
    return model.predict(pd.DataFrame(rows))["quality"].to_numpy()


def test_features_worked_out_by_hand(make_snapshot):
    by_ann = {"user_id": "ann", "business_id": "b00"}
    reviews = [
        by_ann | {"date": "2019-12-22", "stars": 2, "useful": 3, "funny": 4},
        by_ann | {"date": "2019-12-27", "stars": 4, "useful": 0, "business_id": "b01"},
        by_ann | {"date": "2020-01-01 08:00", "useful": 50, "user_id": "bob"},
        by_ann | {"date": "2020-01-01 20:00", "stars": 5, "useful": 99, "text": "Yes! Go (now)!"},
    ]
    ann = {"user_id": "ann", "yelping_since": "2019-01-01", "friends": ["bob"]}
    other_inputs = inputs_of(make_snapshot, reviews, users=[ann | {"elite": [2015, 2019, 2020]}])
    expected = {
        "length": np.log(1 + 7),
        "exclamation_marks": 2,
        "user_reviews": 2,
        "user_votes": 7,
        "user_high_quality_share": (1 + 0.1) / (2 + 1),
        "user_stars_above_mean": 2,
        "user_days_since_first": 10,
        "user_days_since_last": 5,
        "business_reviews": 1,  # Bob's is of the same day.
        "user_elite_years": 2,
        "user_elite_last_year": 1,
        "user_months_active": 365 / 30.44,
        "user_friends": 1,
    }
    table = feature_table(other_inputs, np.array([3, 0]))
    assert table.loc[3, list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
    assert table.loc[0, ["user_reviews", "length", "commas"]].isna().all()
    aged = feature_table(other_inputs, np.array([3]), date(2019, 12, 25)).loc[3]
    assert aged[["user_reviews", "history_age", "user_elite_years"]].tolist() == [1, 7, 1]


def test_it_finds_the_audience_and_the_word(model):
    usual, followed = predict(model, NEW, NEW | {"user_id": "u003"})
    [helpful] = predict(model, NEW | {"text": "we had the fresh soup parking"})
    assert followed > usual + 0.3 and helpful > usual + 0.2


def test_a_reviews_own_votes_never_reach_it(model, make_snapshot):
    own = REVIEWS[0]
    famous = model.fitted.with_features(
        inputs_of(make_snapshot, [own | {"useful": 500}, *REVIEWS[1:]])
    )
    no_id_or_date = {name: own[name] for name in ("user_id", "business_id", "stars", "text")}
    forms = own, own | {"date": "2021-03-01"}, own | {"review_id": None}, no_id_or_date
    assert np.array_equal(predict(famous, *forms), predict(model, *forms))
    assert len(set(predict(model, *forms[:3], own | {"useful": 500}))) == 1

    rows, lengths = pd.DataFrame([own | {"review_id": "later", "date": "2021-03-01"}]), np.ones(1)
    votes = [each.state.features(rows, lengths)["user_votes"] for each in (famous, model)]
    assert votes[0] - votes[1] == 500 - own["useful"]


def test_id_hashes_are_those_that_saved_models_hold(model):
    digests = [hashlib.md5(row["review_id"].encode()).digest() for row in REVIEWS]
    expected = {int.from_bytes(digest[-4:], "little") for digest in digests}
    assert set(model.state.id_hashes.tolist()) == expected


def test_young_votes_are_neither_learned_nor_evaluated(model, inputs, make_snapshot):
    def with_votes_from(day):
        reviews = [row | {"useful": 9} if row["date"] >= str(day) else row for row in REVIEWS]
        return inputs_of(make_snapshot, reviews)

    assert model.fitted.labels_until == UNTIL - LABEL_DELAY
    other = FittedQuality.train(with_votes_from(model.fitted.labels_until), UNTIL)
    assert_frame_equal(other.score(inputs), model.fitted.score(inputs))
    scores = model.fitted.evaluate(with_votes_from(AS_OF - LABEL_DELAY), UNTIL).scores
    assert np.array_equal(scores, model.fitted.evaluate(inputs, UNTIL).scores)
    window = str(UNTIL - LABEL_DELAY), str(AS_OF - LABEL_DELAY)
    assert len(scores) == sum(window[0] <= row["date"] < window[1] for row in REVIEWS)


def test_the_snapshots_scores_are_the_predictions(model, inputs, monkeypatch):
    monkeypatch.setattr(module, "REVIEWS_PER_CHUNK", 700)
    in_order = sorted(REVIEWS, key=lambda row: (row["date"], row["review_id"]))
    assert np.allclose(model.fitted.score(inputs)["quality"], predict(model, *in_order), atol=1e-6)


def test_dates_and_stars_may_come_in_any_usual_form(model):
    days = "2021-02-03", "2021-02-03 10:00:00", "2021-02-03T10:00:00Z", pd.Timestamp("2021-02-03")
    forms = zip(days, (4, 4.0, "4", "4.0"), strict=True)
    assert len(set(predict(model, *(NEW | {"date": day, "stars": n} for day, n in forms)))) == 1


@pytest.mark.parametrize("wrong", [{"date": "Tuesday"}, {"stars": 7}, {"stars": [4]}])
def test_a_wrong_field_is_named(model, wrong):
    with pytest.raises(PipelineError, match=f"{next(iter(wrong))} field is"):
        predict(model, NEW, NEW | wrong)


def test_without_votes_the_quality_is_unknown(make_snapshot):
    other_inputs = inputs_of(make_snapshot, [row | {"useful": None} for row in REVIEWS[:200]])
    model = FittedQuality.train(other_inputs, UNTIL).with_features(other_inputs)
    assert (
        model.fitted.score(other_inputs)["quality"].isna().all()
        and np.isnan(predict(model, NEW)).all()
    )


def test_without_text_the_history_still_tells(make_snapshot):
    other_inputs = inputs_of(make_snapshot, [row | {"text": None} for row in REVIEWS])
    assert (
        FittedQuality.train(other_inputs, UNTIL).evaluate(other_inputs, UNTIL).metrics["auc"] > 0.57
    )
