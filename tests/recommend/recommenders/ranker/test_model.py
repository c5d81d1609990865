from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.rating.model import FittedRating
from yelp_pipeline.recommend.recommenders.ranker.dataset import read_dataset
from yelp_pipeline.recommend.recommenders.ranker.model import Ranker
from yelp_pipeline.restaurants.training import fit_profiler
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.segments import tokenize_snapshot

FIRST_DAY, AS_OF = date(2020, 12, 1), date(2021, 1, 1)


@pytest.fixture(scope="module")
def bare(make_snapshot, tmp_path_factory):
    """Twelve days of reviews with no text, coordinates or user records, and one lone tip."""
    businesses = [
        {"business_id": f"b{number:02}", "latitude": None, "longitude": None, "attributes": []}
        for number in range(20)
    ]
    businesses[0]["attributes"] = [("RestaurantsPriceRange2", "3"), ("WiFi", "free")]
    businesses[1]["attributes"] = [("RestaurantsPriceRange2", "dear")]
    random = np.random.default_rng(0)
    reviews = [
        {
            "user_id": f"u{user:02}",
            "business_id": f"b{business:02}",
            "date": FIRST_DAY + timedelta(day),
        }
        for user in range(40)
        for business, day in zip(
            random.permutation(20)[:4], random.integers(12, size=4).tolist(), strict=True
        )
    ]
    tips = [{"user_id": "visitor", "business_id": "b05", "date": FIRST_DAY}]
    snapshot, tokens = (
        make_snapshot(businesses, reviews, tips=tips),
        tmp_path_factory.mktemp("tokens"),
    )
    tokenize_snapshot(snapshot, tokens)
    inputs = StepInputs(Settings(), {"snapshot": snapshot.folder, "tokens": tokens})
    inputs.review_scores = pd.DataFrame({"opinion": np.full(snapshot.review_count, np.nan)})
    inputs.folders["gate_rating"] = tmp_path_factory.mktemp("rating")
    inputs.model_folder("rating").mkdir()
    FittedRating.train(inputs, AS_OF).with_features(inputs).save(inputs.model_folder("rating"))
    profiler = fit_profiler(inputs, AS_OF)
    return (
        inputs,
        profiler,
        Ranker.train(inputs, profiler, AS_OF).with_features(inputs, profiler, AS_OF),
    )


def test_a_short_bare_source_trains_and_serves_everyone(bare):
    rows = bare[2].recommend(np.arange(41), np.zeros(41, int), 30)

    assert rows.groupby("user").size().tolist() == [16] * 40 + [20]
    assert np.isfinite(rows["score"]).all()


def test_price_and_attributes_are_read_where_they_are_given(bare):
    inputs, profiler, ranker = bare

    dataset = read_dataset(inputs, profiler, ranker.parameters.encoder, AS_OF, AS_OF)

    assert dataset.price[0] == 3
    assert np.isnan(dataset.price[1:]).all()
    assert dataset.attributes.any(axis=1).tolist() == [True, True] + [False] * 18


@pytest.mark.parametrize("days", [0, 1])
def test_a_day_of_reviews_or_none_is_too_little(bare, days):
    inputs, profiler, _ = bare

    with pytest.raises(PipelineError, match="Too little data"):
        Ranker.train(inputs, profiler, FIRST_DAY + timedelta(days))
