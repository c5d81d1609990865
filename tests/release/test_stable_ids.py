import pandas as pd

from yelp_pipeline.release.stable_ids import carry_ids


def test_groups_take_the_ids_that_most_of_their_members_had():
    earlier = pd.Series({"a": 7, "b": 7, "c": 7, "d": 2, "e": 2, "gone": 9})
    groups = pd.Series({"a": 1, "b": 1, "c": 2, "d": 0, "e": 0, "new": 3, "unplaced": -1})
    assert carry_ids(groups, earlier) == {1: 7, 0: 2, 2: 10, 3: 11}


def test_nothing_in_common_gives_new_ids():
    assert carry_ids(pd.Series({"a": 0}), pd.Series({"b": 0})) == {0: 1}
