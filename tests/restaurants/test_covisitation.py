import numpy as np
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.restaurants.covisitation import also_liked, covisitation_neighbours


def test_agrees_with_the_formula():
    rng = np.random.default_rng(0)
    visits = rng.random((30, 8)) * (rng.random((30, 8)) < 0.5)
    weights = visits / np.maximum((visits > 0).sum(axis=1, keepdims=True), 1) ** 0.25
    products = weights.T @ weights
    degrees = products.sum(axis=1) + 2 * products.sum(axis=1).mean()
    eligible = np.arange(8) != 3
    plain = products / np.sqrt(np.outer(degrees, degrees)) * eligible * (1 - np.eye(8))
    found = covisitation_neighbours(csr_array(visits), 4, 2, eligible)
    assert np.sort(found.similarity) == pytest.approx(np.sort(plain)[:, -4:], rel=1e-4)
    assert (np.sort(found.businesses) == np.sort(np.argsort(plain)[:, -4:])).all()


def test_without_a_like_there_is_no_neighbour():
    nobody = np.empty(0, np.int32)
    found = also_liked(nobody, nobody, np.zeros(2, np.int32), 3, np.ones(2, bool))
    assert (found.businesses == -1).all() and (found.similarity == 0).all()
