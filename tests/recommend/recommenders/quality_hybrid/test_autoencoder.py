import numpy as np
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.recommend.recommenders.quality_hybrid.autoencoder import Autoencoder


def test_gradients_are_those_of_the_error_on_known_cells():
    random = np.random.default_rng(0)
    autoencoder = Autoencoder([random.normal(size=shape) for shape in [(4, 5), (6, 2), (3, 3)]])
    inputs, values = random.normal(size=(2, 7, 3))
    known = random.random((7, 3)) < 0.5

    def loss():
        return ((autoencoder.activations(inputs)[-1] - values)[known] ** 2).mean()

    for layer, gradient in zip(
        autoencoder.layers, autoencoder.gradients(inputs, values, known), strict=True
    ):
        for cell in np.ndindex(layer.shape):
            before = loss()
            layer[cell] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[cell], abs=1e-3)
            layer[cell] -= 1e-7


def test_it_infers_missing_cells_and_keeps_the_known_ones():
    random = np.random.default_rng(0)
    truth = np.outer(random.choice([-1, 1], 2000), [1, 1, 1, -1, -1, -1, 0, 0]).astype(np.float32)
    known = random.random(truth.shape) < 0.6
    cells = csr_array((truth[known], np.nonzero(known)), truth.shape)

    filled = Autoencoder.train(cells, epochs=10).fill(cells)

    assert np.array_equal(filled[known], truth[known])
    # Taking a missing cell for a zero would leave an error of 0.75.
    assert np.abs(filled - truth)[~known].mean() < 0.25
