from datetime import date, timedelta

import numpy as np
import pytest

from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.restaurants.profiles import Profiler
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.tokens import tokenize_snapshot

CUISINES = {
    ("Mexican", "Tacos"): "taco salsa burrito tortilla guacamole carnitas queso enchilada",
    ("Japanese", "Sushi Bars"): "sushi sashimi wasabi tempura miso nigiri sake ramen",
    ("Italian", "Pizza"): "pizza pasta crust basil mozzarella lasagna gnocchi marinara",
}


@pytest.fixture(scope="session")
def make_evidence(make_snapshot, tmp_path_factory):
    def make(businesses, reviews, **restaurant_settings):
        snapshot, tokens = make_snapshot(businesses, reviews), tmp_path_factory.mktemp("tokens")
        tokenize_snapshot(snapshot, tokens)
        settings = Settings(restaurants=restaurant_settings)
        return Evidence(settings, {"snapshot": snapshot.folder, "tokens": tokens})

    return make


@pytest.fixture(scope="session")
def town():
    """Restaurant n serves cuisine n % 3. Number 0 is closed; the last three open in December."""
    random, cuisines = np.random.default_rng(0), list(CUISINES.items())
    businesses, reviews = [], []
    for number in range(48):
        categories, words = cuisines[number % 3]
        businesses.append({
            "business_id": f"b{number:02}",
            "categories": ["Restaurants", *categories],
            "latitude": 40 + random.random() / 50,
            "is_open": number > 0,
        })  # fmt: skip
        days = range(335, 365) if number >= 45 else range(365)
        reviews += [
            {
                "user_id": f"u{user:02}",
                "business_id": f"b{number:02}",
                "stars": int(random.integers(1, 6)),
                "date": date(2020, 1, 1) + timedelta(int(random.choice(days))),
                "text": "We had the " + " ".join(random.choice(words.split(), 12)) + "!",
            }
            for user in random.choice(30, 10, replace=False)
        ]
    return businesses, reviews


@pytest.fixture(scope="session")
def evidence(make_evidence, town):
    return make_evidence(*town, topics=3, clusters=3, category_groups=4)


@pytest.fixture(scope="session")
def profiler(evidence):
    return Profiler.train(evidence, date(2020, 12, 1))
