import numpy as np
import pytest

from yelp_pipeline.evaluation.bootstrap import interval, ratio_difference, ratio_interval


@pytest.mark.parametrize("rows", [400, 250_000])
def test_it_agrees_with_the_normal_interval(rows):
    values = np.random.default_rng(1).normal(3, 2, rows)
    mean, low, high = interval(values)
    half_width = 1.96 * values.std() / np.sqrt(rows)
    assert mean == pytest.approx(values.mean())
    assert [mean - low, high - mean] == pytest.approx([half_width] * 2, rel=0.1)


def counts(rows, share, seed):
    random = np.random.default_rng(seed)
    visits = random.poisson(0.5, rows)
    return random.binomial(visits, share), visits


@pytest.mark.parametrize("rows", [2000, 100_000])
def test_a_ratio_agrees_with_the_binomial_interval(rows):
    bad, visits = counts(rows, 0.1, 1)
    mean, low, high = ratio_interval((bad, visits))
    assert mean == pytest.approx(bad.sum() / visits.sum())
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.09 / visits.sum()), rel=0.15)


def test_a_ratio_with_a_single_count_has_a_finite_interval():
    assert ratio_interval((np.array([1, 0, 0]), np.array([1, 0, 0]))) == (1, 1, 1)


def test_a_difference_of_ratios_is_clear_only_where_it_is_real():
    worse, better, alike = counts(8000, 0.14, 1), counts(8000, 0.08, 2), counts(8000, 0.08, 3)
    found = ratio_difference(worse, better)
    assert 0 < found.low < 0.06 < found.high
    assert found == ratio_difference(worse, better)
    assert ratio_difference(alike, better).low < 0 < ratio_difference(alike, better).high


def test_pairing_finds_a_difference_that_separate_intervals_would_hide():
    bad, visits = counts(4000, 0.1, 1)
    more = bad.copy()
    more[np.flatnonzero(visits > bad)[:10]] += 1
    assert ratio_interval((more, visits)).low < ratio_interval((bad, visits)).mean
    assert ratio_difference((more, visits), (bad, visits)).low > 0
    assert ratio_difference((bad, visits), (bad, visits)) == (0, 0, 0)


def test_too_few_counts_give_no_difference():
    few = np.arange(100) < 5
    assert ratio_difference((few, few), (np.zeros(100), np.ones(100))) is None
