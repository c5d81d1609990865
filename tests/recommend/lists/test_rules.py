import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.recommend.lists.rules import apply_rules
from yelp_pipeline.recommend.lists.state import ListState

OWN = np.arange(6)


def after_rules(businesses, chains=OWN, cuisines=OWN, variety=0.0, keep=6, scores=1.0):
    """Two users get the same ranking, so that one's rows are seen not to affect the other's."""
    one = pd.DataFrame({"business": businesses, "score": scores})
    ranked = pd.concat([one.assign(user=7), one.assign(user=3)])
    rows = apply_rules(
        ranked, np.array(chains), np.array(cuisines), variety, keep, np.zeros(len(ranked), bool)
    )
    first, second = (rows[rows["user"] == user] for user in (7, 3))
    assert list(first["business"]) == list(second["business"])
    assert list(second["rank"]) == list(range(1, len(second) + 1))
    return list(first["business"])


def test_only_the_best_branch_of_a_chain_stays():
    assert after_rules([3, 1, 0, 2, 4], chains=[0, 1, 2, 0, 1, 5]) == [3, 1, 2]


@pytest.mark.parametrize(
    ("variety", "expected"),
    [(0, [0, 1, 2, 3, 4, 5]), (0.05, [0, 1, 3, 5, 2, 4]), (1, [0, 3, 5, 1, 4, 2])],
)
def test_variety_moves_repeated_cuisines_down(variety, expected):
    assert after_rules(OWN, cuisines=[0, 0, 0, 3, 3, 5], variety=variety) == expected


def test_rows_without_a_finite_score_go_before_the_list_is_cut():
    assert after_rules(OWN, keep=2, scores=[np.nan, 3, np.inf, 2, 1, 0]) == [1, 3]


def catalogue_groups(make_snapshot, column, field, values):
    businesses = [{"business_id": f"b{n:02}", field: each} for n, each in enumerate(values)]
    reviews = [{"user_id": "u", "business_id": row["business_id"]} for row in businesses]
    snapshot = make_snapshot(businesses, reviews)
    return list(ListState.build(snapshot, snapshot.as_of).column("catalogue", column))


def test_chains_are_known_by_their_names(make_snapshot):
    names = [
        *("The Rosé & Vine - Downtown", "Rose and Vine #2", "ROSE AND VINE (Airport)"),
        *("Mo's Drive-In", "Mos Drive In", "Mo's Drive-Thru"),
        *("寿司屋", "拉麺屋", None, None, "?", "!"),
    ]
    found = catalogue_groups(make_snapshot, "chain", "name", names)
    assert found == [0, 0, 0, 3, 3, 5, 6, 7, 8, 9, 10, 11]


def test_a_cuisine_is_the_category_that_most_often_stands_alone(make_snapshot):
    listed = [["Thai"], ["Nightlife", "Thai"], ["Nightlife", "Pizza"], ["Pizza"], [], []]
    categories = [[*each, "Restaurants"] for each in listed]
    assert catalogue_groups(make_snapshot, "cuisine", "categories", categories) == [
        0,
        0,
        2,
        2,
        4,
        5,
    ]
