import numpy as np
import pytest
from numpy.testing import assert_allclose

from yelp_pipeline.recommend.recommenders.ranker.logit import RankingGroups, fit_logit


def test_each_positive_is_a_softmax_against_the_negatives():
    # Two positives, a negative that stands for three restaurants, and padding.
    groups = RankingGroups(
        {}, {}, np.array([[1, 0.5, 0, 0]]), np.array([[0, 0, np.log(3), -np.inf]])
    )

    [loss], _ = groups.loss(np.log([[1, 3, 1, 100]]))

    assert loss == pytest.approx(-np.log(1 / 4) - 0.5 * np.log(3 / 6))


def test_the_gradient_is_the_slope_of_the_loss():
    random = np.random.default_rng(0)
    groups = RankingGroups({}, {}, np.array([[1, 0, 0.3, 0, 0]]), random.normal(size=(1, 5)))
    scores = random.normal(size=(1, 5))

    loss, [gradient] = groups.loss(scores)

    steps = [groups.loss(scores + step)[0] - loss for step in 1e-6 * np.eye(5)]
    assert_allclose(gradient, np.ravel(steps) / 1e-6, atol=1e-5)


@pytest.fixture(scope="module")
def planted():
    """Choices made with a weight of 0.2 for thrifty users and 0.6 for the others."""
    random, shape = np.random.default_rng(0), (20_000, 8)
    price = random.normal(30, 2, shape).astype(np.float32)
    wealth = random.integers(2, size=shape[0]).astype(np.float32)
    utility = (0.2 + 0.4 * wealth[:, None]) * price + random.gumbel(size=shape)
    labels = np.float32(utility == utility.max(axis=1, keepdims=True))
    features = {"price": price, "absent": np.zeros_like(price)}
    return fit_logit([RankingGroups(features, {"wealth": wealth}, labels, np.zeros_like(price))])


def test_weights_that_depend_on_the_user_are_recovered_and_not_extrapolated(planted):
    weights = planted.user_weights({"wealth": np.float32([0, 1, 50])})["price"]

    assert_allclose(weights.ravel(), [0.2, 0.6, 0.6], atol=0.02)


def test_a_feature_that_never_varies_is_left_out(planted):
    assert planted.features.tolist() == ["price"]
