import numpy as np
import pytest
from scipy.special import expit

from yelp_pipeline.learning.probabilities import (
    calibration_split,
    evaluate_probabilities,
    platt_scaling,
)
from yelp_pipeline.learning.slices import bucket_labels


def test_calibration_finds_the_scale_and_ignores_a_constant_column():
    rng = np.random.default_rng(0)
    margins = rng.normal(0, 50, 20_000)
    labels = rng.random(len(margins)) < expit(margins / 25 - 1)
    fitted = platt_scaling(np.column_stack([margins, np.zeros(len(margins))]), labels)
    assert fitted == pytest.approx([1 / 25, 0, -1], rel=0.06)


def test_margins_that_know_nothing_are_not_calibrated():
    rng = np.random.default_rng(0)
    assert platt_scaling(rng.normal(size=(2000, 2)), rng.random(2000) < 0.3) is None


def test_only_recent_rows_in_scope_are_held_out():
    in_scope = np.arange(20_000) % 2 == 0
    train_rows, held_out = calibration_split(in_scope)
    assert len(held_out) == 1000 and in_scope[held_out].all() and held_out.min() >= 12_000
    assert sorted([*train_rows, *held_out]) == list(range(20_000))


def test_an_evaluation_worked_out_by_hand():
    labels = np.array([True, False, False, False])
    evaluation = evaluate_probabilities(np.array([0.8, 0.9, 0.2, 0.1]), labels, {})
    assert np.exp(evaluation.scores) == pytest.approx([0.8, 0.1, 0.8, 0.9])
    assert np.exp(evaluation.baseline) == pytest.approx([0.25, 0.75, 0.75, 0.75])
    assert evaluation.metrics["accuracy"] == 0.75
    assert evaluation.metrics["auc"] == pytest.approx(2 / 3)


def test_counts_are_labelled_by_range():
    assert bucket_labels(np.array([0, 1, 4, 5, 99]), (0, 1, 5)).tolist() == [
        "0",
        "1-4",
        "1-4",
        "5+",
        "5+",
    ]
