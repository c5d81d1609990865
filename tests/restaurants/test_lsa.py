import numpy as np
import pytest
from scipy.sparse import csr_array

from yelp_pipeline.restaurants.lsa import LsaModel

# The second category is rare, and its short vector happens to point the way of the first.
MODEL = LsaModel(np.eye(2, dtype=np.float32), np.array([[2, 0], [0.003, 0]], np.float32))
CATEGORIES = csr_array(np.eye(2, dtype=np.float32))


@pytest.mark.parametrize(("words", "cosine"), [(np.zeros((2, 2)), 0.01), (np.eye(2), 0.00707)])
def test_a_rare_category_does_not_make_restaurants_alike(words, cosine):
    common, rare = MODEL.vectors(csr_array(words.astype(np.float32)), CATEGORIES)
    assert common @ common == pytest.approx(1)
    assert common @ rare == pytest.approx(cosine, abs=1e-4)
