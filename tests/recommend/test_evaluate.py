import re
from datetime import date

import numpy as np
import pytest

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.settings import Settings

SINCE = date(2020, 12, 1)


@pytest.fixture(scope="module")
def measure(make_snapshot, town, scripted_model):
    businesses, reviews = town("a", 30, a09={"is_open": False})
    businesses.append({"business_id": "opened-later"})
    earlier = [("ann", "a00"), ("bob", "a00"), ("bob", "a07"), ("cat", "a00"), ("dan", "a00")]
    later = [
        *[("ann", "a28", 5), ("ann", "a15", 4), ("ann", "a27", 2)],
        ("bob", "a01", 5),
        ("cat", "a01", 1),
        *[("dan", "a00", 5), ("dan", "a09", 5), ("dan", "opened-later", 5)],
        ("stranger", "a01", 5),
    ]
    reviews += [{"user_id": user, "business_id": place} for user, place in earlier]
    reviews += [
        {"user_id": user, "business_id": place, "stars": stars, "date": SINCE}
        for user, place, stars in later
    ]
    snapshot = make_snapshot(businesses, reviews)
    ranked = {"ann": ["a29", "a28", "a27"], "bob": ["a20", "a21", "a01"], "cat": ["a01"]}
    inputs = StepInputs(Settings(), {"snapshot": snapshot.folder})
    return lambda since: scripted_model(snapshot, ranked).fitted.evaluate(inputs, since)


@pytest.fixture(scope="module")
def measured(measure):
    return measure(SINCE)


def test_only_users_with_a_possible_hit_are_scored(measured):
    second = 1 / np.log2(3)
    assert measured.scores == pytest.approx([second / (1 + second), 1 / 2])
    assert measured.baseline == pytest.approx([0, 1])
    assert list(measured.slices["history"]) == ["1", "2_to_4"]
    assert list(measured.slices["metro"]) == ["A, ZZ"] * 2


def test_the_figures(measured):
    figures = measured.metrics
    assert figures["recall_at_10"] == 0.75
    assert (figures["recall_at_10_low"], figures["recall_at_10_high"]) == (0.5, 1)
    assert (figures["hit_rate_at_10"], figures["popularity/hit_rate_at_10"]) == (1, 0.5)
    assert (figures["satisfaction"], figures["satisfaction_visits"]) == ((5 + 2 + 5 + 1) / 4, 4)
    assert figures["history/2_to_4/ndcg_at_10"] == 0.5
    assert figures["metro/a_zz/users"] == 2
    assert all(re.fullmatch(r"[\w/]+", name) and np.isfinite(v) for name, v in figures.items())


def test_the_share_disappointed_also_counts_the_users_who_liked_nothing(measured):
    disappointed, visits = measured.guardrails["share disappointed"]
    assert (list(disappointed), list(visits)) == ([1, 0, 1], [2, 1, 1])
    for lists, share in [("", 2 / 4), ("popularity/", 1 / 2)]:
        name = f"{lists}share_disappointed"
        assert measured.metrics[f"{name}_low"] < measured.metrics[name] == share
        assert measured.metrics[f"{name}_high"] > share


def test_the_plot_has_a_line_for_each_slice(measured, tmp_path):
    figure = measured.plots["ndcg_by_slice"]
    figure.savefig(tmp_path / "plot.png")
    assert len(figure.axes[0].get_yticklabels()) == 3


def test_a_window_without_reviews_gives_no_rows(measure):
    empty = measure(date(2020, 12, 2))
    assert (len(empty.scores), len(empty.baseline), empty.metrics) == (0, 0, {})
    assert empty.guardrails == {}
