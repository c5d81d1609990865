import numpy as np
import pytest

from yelp_pipeline.evaluation.bootstrap import interval


@pytest.mark.parametrize("rows", [400, 250_000])
def test_it_agrees_with_the_normal_interval(rows):
    values = np.random.default_rng(1).normal(3, 2, rows)
    mean, low, high = interval(values)
    half_width = 1.96 * values.std() / np.sqrt(rows)
    assert mean == pytest.approx(values.mean())
    assert [mean - low, high - mean] == pytest.approx([half_width] * 2, rel=0.1)
