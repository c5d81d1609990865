import numpy as np
import pytest

from yelp_pipeline.learning.weighting import damped_mean, exponential_decay


def test_a_damped_mean_moves_from_the_prior_to_the_mean():
    counts = np.array([0, 2, 2000])
    assert damped_mean(5 * counts, counts, 2, prior=3) == pytest.approx([3, 4, 5], abs=0.01)


def test_decay_halves_with_every_half_life():
    assert exponential_decay(np.array([0, 30, 60]), 30).tolist() == [1, 0.5, 0.25]
