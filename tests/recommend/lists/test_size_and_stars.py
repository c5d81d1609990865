"""`lists.size` and `lists.min_stars`, in ranked rows, in popular ones and after exclusions."""

import numpy as np
import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.excluded import FOLDER

COUNT = 300
BAD_FOR_ALL, HIDDEN_GEM = 1, COUNT - 1


def ids(*numbers):
    return [f"a{number:02}" for number in numbers]


@pytest.fixture(scope="module")
def snapshot(make_snapshot, town):
    businesses, reviews = town("a", COUNT)
    old = {"user_id": "critic", "date": "2005-01-01"}
    reviews += [old | {"business_id": ids(BAD_FOR_ALL)[0], "stars": 1}] * 20
    reviews += [old | {"business_id": ids(HIDDEN_GEM)[0], "stars": 5}]
    reviews += [{"user_id": each, "business_id": "a00", "stars": 3} for each in ("picky", "harsh")]
    return make_snapshot(businesses, reviews)


class Tastes:
    """`picky` likes every third restaurant, and `harsh` only the least popular one."""

    def __init__(self, snapshot):
        self.users = dict(snapshot.connect().sql("SELECT user_id, user FROM users").fetchall())
        self.numbers = snapshot.businesses["business_id"].str[1:].astype(int).to_numpy()

    def stars(self, users, businesses):
        numbers = self.numbers[businesses]
        is_liked = np.where(users == self.users["harsh"], numbers == HIDDEN_GEM, numbers % 3 == 0)
        return np.where(is_liked, 3, 2.9).astype(np.float32)


@pytest.mark.parametrize("size", [1, 40, 100])
def test_any_size_is_full_and_moves_up_past_blocks_and_dismissals(build, snapshot, size, tmp_path):
    ranking = ids(*range(250, 50, -1))
    built = build(snapshot, {"picky": ranking}, size=size)
    assert built.lists()["picky"] == ranking[:size]
    assert len(built.lists()["harsh"]) == size

    blocked, dismissed = [ranking[size - 1], ranking[size + 1]], [ranking[0], ranking[size]]
    pairs = f"""SELECT user, business FROM users, businesses
        WHERE user_id = 'picky' AND business_id IN {dismissed}"""
    sql.write_parquet(snapshot.connect(), pairs, tmp_path / "dismissals.parquet")
    built.inputs.folders[FOLDER] = tmp_path
    rows = built.view("recommendations", blocked).query("user_id == 'picky'")
    left = [each for each in ranking if each not in blocked + dismissed]
    assert list(rows["business_id"]) == left[:size]
    assert list(rows["rank"]) == list(range(1, size + 1))
    assert set(built.view("expected_lists").query("user_id == 'picky'")["length"]) == {size}


@pytest.fixture(scope="module")
def built(build, snapshot):
    ranked = {"picky": ids(*range(90, 70, -1)), "harsh": ids(*range(90, 70, -1))}
    return build(snapshot, ranked, rating=Tastes(snapshot), min_stars=3)


def test_too_few_stars_give_way_to_popular_restaurants_with_enough(built):
    assert built.lists()["picky"] == ids(90, 87, 84, 81, 78, 75, 72, 3, 6, 9)
    assert built.lists(column="predicted_stars")["picky"] == [3] * 10
    assert all(0 < score <= 1 for score in built.lists(column="score")["picky"][7:])


def test_the_rule_yields_only_after_the_best_rated_have_been_tried(built):
    assert built.lists()["harsh"] == ids(HIDDEN_GEM, *range(90, 81, -1))
    assert built.lists(column="score")["harsh"][0] <= 1


def test_a_refill_and_the_popular_list_pass_over_too_few_stars(built):
    rows = built.view("recommendations", ids(90, 87)).query("user_id == 'picky'")
    assert len(rows) == 10 and (rows["predicted_stars"] >= 3).all()
    assert ids(BAD_FOR_ALL)[0] not in set(rows["business_id"])
    assert list(built.view("popular_restaurants")["business_id"])[-1:] == ids(BAD_FOR_ALL)
