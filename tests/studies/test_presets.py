from datetime import date

import pytest

from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.studies import presets
from yelp_pipeline.studies.options import StudyOptions


@pytest.fixture(scope="module")
def whole(make_snapshot):
    """In Alder, 30 users each reviewed 12 restaurants. Either spelling trails Birch."""
    towns = ["Alder"] * 6 + [" alder"] * 6
    businesses = [{"business_id": f"a{n:02}", "city": city} for n, city in enumerate(towns)]
    reviews = [
        {"user_id": f"u{n}", "business_id": b["business_id"]} for n in range(30) for b in businesses
    ]
    reviews += [
        {"user_id": f"old{n}", "business_id": "a00", "date": "2017-12-31"} for n in range(9)
    ]
    reviews += [{"user_id": f"v{n}", "business_id": "b"} for n in range(200)]
    return make_snapshot(
        [*businesses, {"business_id": "b", "city": "Birch", "state": "YY"}], reviews
    )


def test_least_counts_are_lowered_until_enough_is_left_and_it_says_so(whole, monkeypatch):
    monkeypatch.setattr(presets, "ENOUGH_REVIEWS", 300)
    preset = presets.thesis_preset(whole, Scope(), StudyOptions())
    assert preset.scope == Scope(
        cities=("Alder",), since=date(2018, 1, 1), min_user_reviews=10, min_restaurant_reviews=25
    )
    assert "25 and 250 leave 0" in preset.explanation
    assert "10 and 25 leave 360" in preset.explanation


def test_what_is_asked_for_is_kept(whole):
    asked = StudyOptions(city="BIRCH", years=1, min_user_reviews=3, min_restaurant_reviews=7)
    preset = presets.thesis_preset(whole, Scope(category="Bars"), asked)
    assert preset.scope == Scope(
        category="Bars",
        cities=("BIRCH",),
        since=date(2020, 1, 1),
        min_user_reviews=3,
        min_restaurant_reviews=7,
    )
    assert "lowered" not in preset.explanation


def test_least_counts_never_fall_below_the_settings(whole):
    scope = Scope(min_user_reviews=4, min_restaurant_reviews=30)
    found = presets.thesis_preset(whole, scope, StudyOptions()).scope
    assert (found.min_user_reviews, found.min_restaurant_reviews) == (4, 30)


@pytest.mark.parametrize(("asked", "state"), [(None, "ZZ"), ("yy", "yy")])
def test_the_quality_paper_takes_one_states_open_restaurants(whole, asked, state):
    preset = presets.quality_preset(whole, Scope(), StudyOptions(state=asked))
    assert preset.scope == Scope(states=(state,), open_only=True)
