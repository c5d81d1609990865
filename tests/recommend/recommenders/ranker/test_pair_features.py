"""One declaration of a pair feature serves training, retrieval and reranking."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from yelp_pipeline.recommend.recommenders.ranker.features import (
    PAIR_FEATURES,
    PairFeature,
    compute_features,
)
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve

EVERYONE = np.arange(400)
EVERYTHING = np.tile(np.arange(120), (400, 1))


def newness_by_range(batch, rows, candidates):
    """The example in docs/ranker.md."""
    newness = batch.restaurants.feature("newness/just_opened")[candidates.businesses]
    return [newness * batch.context["user/range"][rows, None]]


@pytest.fixture
def declare():
    before = list(PAIR_FEATURES)
    yield PAIR_FEATURES
    PAIR_FEATURES[:] = before


def assert_retrieval_is_exact(model, batch):
    scores = model.retrieval.score(compute_features(batch, EVERYTHING), batch.context)
    scores[batch.has_reviewed(EVERYTHING) | ~batch.restaurants.is_candidate] = -np.inf
    found = retrieve(batch, model.retrieval.user_weights(batch.context), 10)
    assert_allclose(np.take_along_axis(scores, found, 1), -np.sort(-scores)[:, :10], atol=1e-4)


@pytest.mark.parametrize("in_retrieval", [True, False])
def test_retrieval_uses_every_weight_that_it_learns(town, train, batch_on, declare, in_retrieval):
    declare.append(PairFeature(("newness/by_range",), newness_by_range, in_retrieval))
    dataset = replace(town[0], chain=np.arange(120) // 4)

    model = train(dataset)

    assert {"newness/by_range", "chain/verdict"} <= set(model.reranker.features)
    assert ("newness/by_range" in model.retrieval.features) == in_retrieval
    assert_retrieval_is_exact(model, batch_on(dataset, 600, EVERYONE))


def test_any_declared_feature_can_be_moved_into_retrieval(town, train, batch_on, declare):
    declare[:] = [each._replace(in_retrieval=True) for each in declare]
    friends = town[0].friends + np.eye(400, k=1, dtype=bool)
    dataset = replace(town[0], chain=np.arange(120) // 4, friends=type(town[0].friends)(friends))

    model = train(dataset)

    assert {"chain/verdict", "friends/likes"} <= set(model.retrieval.features)
    assert_retrieval_is_exact(model, batch_on(dataset, 600, EVERYONE))


def test_a_weight_for_an_undeclared_feature_is_refused(town, batch_on):
    with pytest.raises(ValueError, match="place/unheard_of"):
        retrieve(batch_on(town[0], 600, [0]), {"place/unheard_of": np.ones((1, 1))}, 10)
