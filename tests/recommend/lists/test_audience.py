from datetime import date

import pytest

from yelp_pipeline.recommend.lists.state import ListState

BUSINESSES = [
    {"business_id": "north-1", "city": "North", "latitude": 45.0},
    {"business_id": "north-2", "city": "North", "latitude": 45.0},
    {"business_id": "north-shop", "city": "North", "latitude": 45.0, "categories": ["Shopping"]},
    {"business_id": "south", "city": "South", "latitude": 35.0},
    {"business_id": "no-position", "city": "South", "latitude": None, "longitude": None},
    {"business_id": "nowhere", "city": None, "latitude": None, "longitude": None},
]
REVIEWS = [
    ("moved", "north-1", "2018-01-01"),
    ("moved", "north-2", "2018-02-01"),
    ("moved", "south", "2020-12-01"),
    ("tourist", "north-1", "2020-10-01"),
    ("tourist", "north-2", "2020-11-01"),
    ("tourist", "south", "2020-12-01"),
    ("diner", "south", "2010-01-01"),
    ("diner", "north-shop", "2020-12-01"),
    ("shopper", "north-shop", "2020-01-01"),
    ("by-city", "no-position", "2020-01-01"),
    ("lost", "nowhere", "2020-01-01"),
]
USERS = [
    {"user_id": "friendly", "friends": ["moved", "diner", "tourist"]},
    {"user_id": "shopper", "friends": ["moved", "diner"]},
    {"user_id": "friend-of-lost", "friends": ["lost", "friendly"]},
    {"user_id": "alone"},
]


@pytest.fixture(scope="module")
def snapshot(make_snapshot):
    reviews = [dict(zip(("user_id", "business_id", "date"), row, strict=True)) for row in REVIEWS]
    tips = [{"user_id": "tipper", "business_id": "south"}]
    return make_snapshot(BUSINESSES, reviews, USERS, tips)


def homes(snapshot, day):
    state = ListState.build(snapshot, day)
    names = dict(snapshot.connect().sql("SELECT metro, name[:5] FROM metros").fetchall())
    ids = state.column("users", "user_id")
    rows = state.audience.itertuples()
    return {ids[row.user]: (names[row.metro], row.by_friends) for row in rows}


def test_reviews_in_scope_decide_then_other_visits_then_friends(snapshot):
    assert homes(snapshot, snapshot.as_of) == {
        "moved": ("South", False),
        "tourist": ("North", False),
        "diner": ("South", False),
        "shopper": ("North", False),
        "tipper": ("South", False),
        "by-city": ("South", False),
        "friendly": ("South", True),
    }


def test_an_earlier_day_knows_nothing_later(snapshot):
    assert homes(snapshot, date(2018, 1, 2)) == {
        "moved": ("North", False),
        "diner": ("South", False),
        "friendly": ("South", True),
        "shopper": ("South", True),
    }
