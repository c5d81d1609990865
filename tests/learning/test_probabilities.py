import numpy as np
import pytest
from scipy.special import expit

from yelp_pipeline.learning.probabilities import calibrate, hold_out, measure_probabilities
from yelp_pipeline.learning.slices import ranges


def test_calibration_finds_the_scale_and_ignores_a_constant_column():
    random = np.random.default_rng(0)
    margins = random.normal(0, 50, 20_000)
    labels = random.random(len(margins)) < expit(margins / 25 - 1)
    fitted = calibrate(np.column_stack([margins, np.zeros(len(margins))]), labels)
    assert fitted == pytest.approx([1 / 25, 0, -1], rel=0.06)


def test_margins_that_know_nothing_are_not_calibrated():
    random = np.random.default_rng(0)
    assert calibrate(random.normal(size=(2000, 2)), random.random(2000) < 0.3) is None


def test_only_recent_rows_in_scope_are_held_out():
    in_scope = np.arange(20_000) % 2 == 0
    learned, held_out = hold_out(in_scope)
    assert len(held_out) == 1000 and in_scope[held_out].all() and held_out.min() >= 12_000
    assert sorted([*learned, *held_out]) == list(range(20_000))


def test_a_measurement_worked_out_by_hand():
    labels = np.array([True, False, False, False])
    measurement = measure_probabilities(np.array([0.8, 0.9, 0.2, 0.1]), labels, {})
    assert np.exp(measurement.scores) == pytest.approx([0.8, 0.1, 0.8, 0.9])
    assert np.exp(measurement.baseline) == pytest.approx([0.25, 0.75, 0.75, 0.75])
    assert measurement.metrics["accuracy"] == 0.75
    assert measurement.metrics["auc"] == pytest.approx(2 / 3)


def test_counts_are_labelled_by_range():
    assert ranges(np.array([0, 1, 4, 5, 99]), (0, 1, 5)).tolist() == ["0", "1-4", "1-4", "5+", "5+"]
