from datetime import date, timedelta

import numpy as np
import pytest

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants.training import fit_profiler
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.segments import tokenize_snapshot

CUISINES = {
    ("Mexican", "Tacos"): "taco salsa burrito tortilla guacamole carnitas queso enchilada",
    ("Japanese", "Sushi Bars"): "sushi sashimi wasabi tempura miso nigiri sake ramen",
    ("Italian", "Pizza"): "pizza pasta crust basil mozzarella lasagna gnocchi marinara",
}


@pytest.fixture(scope="session")
def make_inputs(make_snapshot, tmp_path_factory):
    def make(businesses, reviews, **restaurant_settings):
        snapshot, tokens = make_snapshot(businesses, reviews), tmp_path_factory.mktemp("tokens")
        tokenize_snapshot(snapshot, tokens)
        settings = Settings(restaurants=restaurant_settings)
        return StepInputs(settings, {"snapshot": snapshot.folder, "tokens": tokens})

    return make


@pytest.fixture(scope="session")
def records():
    """Restaurant n serves cuisine n % 3. Number 0 is closed; the last three open in December."""
    rng, cuisines = np.random.default_rng(0), list(CUISINES.items())
    businesses, reviews = [], []
    for number in range(48):
        categories, words = cuisines[number % 3]
        businesses.append({
            "business_id": f"b{number:02}",
            "categories": ["Restaurants", *categories],
            "latitude": 40 + rng.random() / 50,
            "is_open": number > 0,
        })  # fmt: skip
        days = range(335, 365) if number >= 45 else range(365)
        reviews += [
            {
                "user_id": f"u{user:02}",
                "business_id": f"b{number:02}",
                "stars": int(rng.integers(1, 6)),
                "date": date(2020, 1, 1) + timedelta(int(rng.choice(days))),
                "text": "We had the " + " ".join(rng.choice(words.split(), 12)) + "!",
            }
            for user in rng.choice(30, 10, replace=False)
        ]
    return businesses, reviews


@pytest.fixture(scope="session")
def inputs(make_inputs, records):
    return make_inputs(*records, topics=3, clusters=3, category_groups=4)


@pytest.fixture(scope="session")
def profiler(inputs):
    return fit_profiler(inputs, date(2020, 12, 1))
