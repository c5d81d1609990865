from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest

from yelp_pipeline.learning.model import Evaluation
from yelp_pipeline.registry.gate import compare, decide

Decision = namedtuple("Decision", "outcome reason")
ROWS = 2000
METRO = np.repeat(["large", "small", "tiny"], [1500, 450, 50])


def measured(gain, seed, rows=ROWS):
    """A model that is `gain` better than the baseline, on rows that differ widely in difficulty."""
    baseline = np.random.default_rng(0).normal(0, 5, ROWS)
    noise = np.random.default_rng(seed).normal(0, 1, ROWS)
    scores = baseline + gain + noise - noise.mean()
    return Evaluation(scores[:rows], baseline[:rows], {"metro": METRO[:rows]})


def verdict(challenger, champion, earlier_margin=0.5, rows=ROWS):
    other = None if champion is None else measured(champion, 2, rows)
    comparison = compare(measured(challenger, 1, rows), other)
    return Decision(*decide(comparison, other is not None, earlier_margin))


@pytest.mark.parametrize(
    ("challenger", "champion", "earlier_margin", "outcome", "reason"),
    [
        (0.8, 0.5, 0.5, "promoted", "no worse"),
        (0.48, 0.5, 0.5, "promoted", "no worse"),
        (0.3, 0.5, 0.5, "rejected", "worse than the champion"),
        (-0.1, 0.5, 0.5, "rejected", "does not beat the baseline"),
        (0.5, -0.3, 0.5, "promoted", "no worse"),
        (-0.2, -0.3, 0.5, "suspect", "used to beat"),
        (-0.2, -0.3, 0.0, "rejected", "does not beat the baseline"),
        (-0.01, -0.01, 0.02, "rejected", "does not beat the baseline"),
        (0.5, None, 0.0, "promoted", "no champion"),
        (-0.2, None, 0.0, "promoted", "does not beat"),
        (-0.2, None, 0.5, "suspect", "used to beat"),
    ],
)
def test_verdicts(challenger, champion, earlier_margin, outcome, reason):
    found = verdict(challenger, champion, earlier_margin)
    assert found.outcome == outcome
    assert reason in found.reason


def test_a_gain_within_chance_is_not_called_a_win():
    assert verdict(0.01, None, 0.0).reason.startswith("It does not clearly beat the baseline")
    assert verdict(0.5, None, 0.0).reason.startswith("It beats the baseline")


@pytest.mark.parametrize(("challenger", "outcome"), [(0.3, "waiting"), (0.48, "promoted")])
def test_a_worse_challenger_waits_where_the_champion_cannot_stay(challenger, outcome):
    comparison = compare(measured(challenger, 1), measured(0.5, 2))
    assert decide(comparison, False, 0.5)[0] == outcome


def test_a_large_slice_may_not_be_sacrificed():
    found = verdict(np.where(METRO == "small", 0.0, 1.0), 0.5)
    assert (found.outcome, found.reason) == (
        "rejected",
        "It is worse than the champion in: metro small.",
    )


def test_a_tiny_slice_does_not_decide():
    assert verdict(np.where(METRO == "tiny", -1.0, 1.0), 0.5).outcome == "promoted"


def test_too_few_rows_keep_the_champion_if_there_is_one():
    assert verdict(9, 0.5, rows=10).outcome == "rejected"
    assert verdict(-9, None, rows=0).outcome == "promoted"


@pytest.mark.parametrize(
    ("share", "visits", "outcome"),
    [(0.2, 1000, "rejected"), (0.11, 1000, "promoted"), (0.9, 20, "promoted")],
)
def test_a_challenger_that_clearly_disappoints_more_people_loses(share, visits, outcome):
    def with_disappointments(evaluation, share, seed):
        visited = np.arange(ROWS) < visits
        disappointed = visited & (np.random.default_rng(seed).random(ROWS) < share)
        return replace(evaluation, guardrails={"share disappointed": (disappointed, visited)})

    challenger = with_disappointments(measured(0.8, 1), share, 1)
    comparison = compare(challenger, with_disappointments(measured(0.5, 2), 0.1, 2))
    verdict, reason = decide(comparison, True, 0.5)

    assert comparison.guardrails["share disappointed"].mean == pytest.approx(share, abs=0.1)
    assert (verdict, "share disappointed" in reason) == (outcome, outcome == "rejected")
