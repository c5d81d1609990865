"""The rules of a published list, from scripted rankings to the views."""

import random

import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.release.tables import add_final_lists


def ids(prefix, *numbers):
    return [f"{prefix}{number:02}" for number in numbers]


def visits(user_id, business_ids, **more):
    common = {"user_id": user_id, "stars": 2, "date": "2020-02-01"} | more
    return [common | {"business_id": each} for each in business_ids]


RANKED = {
    "full": ids("a", *range(29, 11, -1)),
    "short": [
        {"business": "a20", "like_business": "a29", "like_stars": 5},
        "a03",
        "a21",
    ],
}


@pytest.fixture(scope="module")
def snapshot(make_snapshot, town):
    branches = {each: {"name": "Chain"} for each in ids("a", 2, 3) + ids("b", 0, 1, 2)}
    large, large_reviews = town("a", 30, a01={"is_open": False}, a29={"name": "O'Hare"}, **branches)
    small, small_reviews = town("b", 11, latitude=30, **branches)
    reviews = [
        *visits("full", ["a00"]),
        *visits("short", ["a00"]),
        *visits("short", ["a29"], stars=5, date="2005-01-01"),
        *visits("regular", ids("a", *range(18))),
        *visits("villager", ["b10"]),
        *visits("traveller", ids("b", 8, 9, 10)),
        *visits("traveller", ["a00"], date="2015-01-01"),
        *visits("stuck", ids("b", *range(8))),
        *visits("fan", ["a29", "a28"], stars=5, date="2005-01-01"),
    ]
    users = [{"user_id": "newcomer", "friends": ["fan", "short", "full"]}]
    return make_snapshot(large + small, large_reviews + small_reviews + reviews, users)


@pytest.fixture(scope="module")
def built(build, snapshot):
    return build(snapshot, RANKED)


@pytest.fixture(scope="module")
def rows(built):
    return built.view("recommendations")


def column(rows, user_id, name="business_id"):
    return list(rows[name][rows["user_id"] == user_id])


def test_full_rankings_are_cut_to_ten(rows):
    assert column(rows, "full") == RANKED["full"][:10]


def test_a_short_list_is_filled_without_visited_closed_or_a_second_branch(rows):
    assert column(rows, "short") == ids("a", 20, 3, 21, 4, 5, 6, 7, 8, 9, 10)
    assert column(rows, "short", "source") == ["personal"] * 3 + ["popular"] * 7


def test_the_popular_list_reaches_past_all_that_a_user_has_seen(rows):
    assert column(rows, "regular") == ids("a", *range(18, 28))


def test_the_chain_rule_yields_before_a_list_is_shortened(rows):
    assert column(rows, "villager") == ids("b", 0, 3, 4, 5, 6, 7, 8, 9, 1, 2)


def test_other_metros_follow_when_home_runs_out(rows):
    assert column(rows, "traveller") == ids("b", 0, 3, 4, 5, 6, 7, 1, 2) + ids("a", 4, 5)


def test_a_list_is_short_only_when_nothing_is_left(built, rows):
    expected = built.view("expected_lists").set_index("user_id")["length"].to_dict()
    assert expected == rows["user_id"].value_counts().to_dict()
    assert expected["stuck"] == 3
    assert "local-a" not in expected


def test_a_user_known_only_through_friends_gets_their_likes(rows):
    assert column(rows, "newcomer")[:3] == ids("a", 29, 28, 0)
    assert column(rows, "newcomer", "source")[:3] == ["friends", "friends", "popular"]
    of_two, of_one = column(rows, "newcomer", "reason")[:2]
    assert column(rows, "newcomer", "score")[:2] == [2, 1]
    assert of_two.endswith("; popular with your friends")
    assert "friend" not in of_one


def test_reasons_state_facts(rows):
    assert column(rows, "short", "reason")[:4] == [
        "4.0 stars from 1 review; like O'Hare, which you gave 5 stars",
        "popular around A, ZZ; 3.0 stars from 2 reviews",
        "4.0 stars from 1 review",
        "popular around A, ZZ; 3.0 stars from 2 reviews",
    ]
    assert column(rows, "regular", "reason")[0] == "4.0 stars from 1 review"


def test_rows_are_ordered_and_complete(rows):
    assert rows.equals(rows.sort_values(["user_id", "rank"]))
    assert np.isfinite(rows["score"]).all()
    assert (rows["predicted_stars"] == 3.25).all()


def test_shards_change_nothing_even_when_some_are_empty(build, snapshot, rows):
    assert build(snapshot, RANKED, shards=13).view("recommendations").equals(rows)


def test_predict_gives_the_published_lists_in_the_order_asked(built, rows):
    asked = ["short", "unknown", None, "newcomer", "short", "local-a", "full"]
    found = built.model.predict(pd.DataFrame({"user_id": asked}))
    published = rows.set_index("user_id").loc[["short", "newcomer", "full"]].reset_index()
    pd.testing.assert_frame_equal(found, published.drop(columns="predicted_stars"))
    assert built.model.predict(pd.DataFrame({"user_id": []})).empty


def test_the_popular_list_has_every_open_restaurant_and_second_branches_last(built):
    popular = built.view("popular_restaurants", blocked=["a05"])
    lists = popular.groupby("metro")["business_id"].agg(list)
    assert lists[0] == ids("a", 0, 2, 4, *range(6, 30), 3)
    assert list(popular["rank"][popular["metro"] == 1]) == list(range(1, 12))


def test_a_block_is_refilled_from_the_spares_and_then_the_popular_list(built):
    one = built.lists(blocked=["a28", "a16", "no such ' id"])
    assert one["full"] == ids("a", 29, *range(27, 18, -1))
    many = built.view("recommendations", blocked=ids("a", *range(22, 30)))
    assert column(many, "full") == ids("a", *range(21, 14, -1), 2, 4, 5)
    assert column(many, "full", "rank") == list(range(1, 11))
    assert many["predicted_stars"].between(1, 5).all()


def test_blocking_one_branch_lets_another_in(built):
    assert built.lists(blocked=["a03"])["short"] == ids("a", 20, 21, *range(4, 11), 2)


@pytest.mark.parametrize("seed", range(3))
def test_random_towns_keep_every_rule(build, make_snapshot, town, seed):
    chance = random.Random(seed)
    businesses, reviews = (a + b for a, b in zip(town("a", 26), town("b", 13, 30), strict=True))
    for row in businesses:
        row |= {"name": f"chain {chance.randrange(16)}", "is_open": chance.random() < 0.9}
    chain = {row["business_id"]: row["name"] for row in businesses}
    is_open = {row["business_id"] for row in businesses if row["is_open"]}
    seen, ranked = {}, {}
    for user in map(str, range(60)):
        home = [each for each in chain if each[0] == "ab"[int(user) % 2]]
        seen[user] = chance.sample(home, chance.randint(1, len(home)))
        reviews += visits(user, seen[user])
        new = [each for each in home if each in is_open and each not in seen[user]]
        ranked[user] = chance.sample(new, chance.randint(0, len(new)))
    blocked = chance.sample(sorted(chain), 4)

    lists = build(make_snapshot(businesses, reviews), ranked, variety=0.5).lists(blocked)

    for user, visited in seen.items():
        possible = {each for each in is_open if each[0] == visited[0][0]} - {*visited, *blocked}
        listed = lists.get(user, [])
        assert possible >= set(listed)
        assert len(listed) == len(set(listed)) == min(10, len(possible))
        assert len({chain[b] for b in listed}) == min(10, len({chain[b] for b in possible}))


def test_the_views_can_be_defined_again_with_other_blocks(built, rows):
    connection = built.inputs.snapshot.connect()
    add_final_lists(connection, built.inputs, ["a29"], built.model.builder.rules)
    add_final_lists(connection, built.inputs, [], built.model.builder.rules)
    assert connection.sql("FROM recommendations").df().equals(rows)
