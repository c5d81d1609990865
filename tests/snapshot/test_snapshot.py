from datetime import date

import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.snapshot.tables import define_macros

BUSINESSES = [
    {"business_id": "diner", "is_open": None},
    {"business_id": "bistro", "is_open": False, "city": "Birch", "state": "YY"},
    {"business_id": "garage", "categories": ["Automotive"]},
    {"business_id": "opens-later"},
]


def review(user, business, day="2020-01-01", **more):
    return {"user_id": user, "business_id": business, "date": day} | more


REVIEWS = [
    review("bo", "diner", "2020-03-01", useful=1, cool=2, text="good"),
    review("al", "diner", "2020-02-01"),
    review("al", "bistro", "2019-01-01", useful=0),
    review("cy", "garage", "2020-12-31 23:59:59"),
    review("di", "opens-later", "2021-01-01"),
]


def rows(snapshot, query):
    return snapshot.connect().sql(query).fetchall()


def test_it_holds_nothing_from_the_as_of_date_on(make_snapshot):
    users = [
        {"user_id": "al", "elite": [2020, 2021, 2022], "friends": ["bo", "di", "stranger"]},
        {"user_id": "di", "yelping_since": "2021-01-01"},
    ]
    tips = [{"user_id": "di", "business_id": "diner", "date": "2021-06-01"}]
    snapshot = make_snapshot(BUSINESSES, REVIEWS, users, tips)

    assert rows(snapshot, "SELECT business_id, is_open FROM restaurants") == [
        ("bistro", False),
        ("diner", True),
    ]
    assert rows(snapshot, "SELECT user_id, elite FROM users") == [
        ("al", [2020]),
        ("bo", None),
        ("cy", None),
    ]
    assert rows(snapshot, "FROM friends") == [(0, 1)]
    assert rows(snapshot, "FROM tips") == []


def test_reviews_are_numbered_by_date_with_the_votes_that_are_known(make_snapshot):
    snapshot = make_snapshot(BUSINESSES, REVIEWS)

    assert rows(snapshot, "SELECT review, user, business, votes, in_scope FROM reviews") == [
        (0, 0, 0, 0, True),
        (1, 0, 1, None, True),
        (2, 1, 1, 3, True),
        (3, 2, 2, None, False),
    ]
    assert rows(snapshot, "FROM texts") == [(2, "good")]
    assert snapshot.in_scope_between(date(2020, 2, 1), date(2021, 1, 1)).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ({"category": "automotive"}, ["cy garage"]),
        ({"states": ["yy"]}, ["al bistro"]),
        ({"cities": [" ALDER"]}, ["al diner", "bo diner"]),
        ({"since": "2020-02-01", "until": "2020-03-01"}, ["al diner"]),
        ({"min_user_reviews": 2}, ["al bistro", "al diner"]),
        ({"min_restaurant_reviews": 2}, ["al diner", "bo diner"]),
        ({"min_user_reviews": 2, "min_restaurant_reviews": 2}, ["al diner"]),
        ({"open_only": True}, ["al diner", "bo diner"]),
    ],
)
def test_the_scope(make_snapshot, scope, expected):
    query = """SELECT user_id || ' ' || business_id FROM reviews JOIN users USING (user)
        JOIN businesses USING (business) WHERE in_scope ORDER BY 1"""
    found = rows(make_snapshot(BUSINESSES, REVIEWS, **scope), query)
    assert [each for (each,) in found] == expected


def test_a_scope_that_matches_nothing_is_named(make_snapshot):
    with pytest.raises(PipelineError, match="O'Fallon"):
        make_snapshot(BUSINESSES, REVIEWS, cities=["O'Fallon"])


def test_metros_come_from_coordinates_and_else_from_the_city(make_snapshot):
    def town(name, count, latitude, city):
        place = {"latitude": latitude, "longitude": latitude and -100.0, "city": city}
        return [{"business_id": f"{name}-{number}"} | place for number in range(count)]

    businesses = [
        *town("centre", 40, 40.0, "Alder"),
        *town("suburb", 30, 40.15, "Alder Heights"),
        *town("hamlet", 2, 40.7, "Cedar"),
        *town("namesake", 35, 45.0, "Alder"),
        *town("unmapped", 1, None, "alder heights"),
        *town("remote", 3, None, "Dogwood"),
        *town("nowhere", 1, None, None),
    ]
    snapshot = make_snapshot(businesses, [review("al", each["business_id"]) for each in businesses])

    query = "SELECT DISTINCT split_part(business_id, '-', 1), metro FROM businesses"
    assert sorted(rows(snapshot, query)) == [
        ("centre", 0),
        ("hamlet", 0),
        ("namesake", 1),
        ("nowhere", -1),
        ("remote", 2),
        ("suburb", 0),
        ("unmapped", 0),
    ]
    assert rows(snapshot, "SELECT name, restaurants FROM metros")[0] == ("Alder, ZZ", 73)


def test_queries_share_the_definitions_of_a_like_and_of_a_chain():
    names = ["The Rosé & Vine - Downtown", "Rose and Vine #2", "!"]
    query = "SELECT is_liked(3), is_liked(4), chain_name(?), chain_name(?), chain_name(?)"
    found = define_macros(sql.connect()).execute(query, names).fetchall()
    assert found == [(False, True, "roseandvine", "roseandvine", None)]
