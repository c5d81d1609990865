import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from yelp_pipeline.learning.vectors import lsa_projection


def test_lsa_agrees_with_a_plain_computation():
    tf = np.random.default_rng(0).poisson(0.7, (30, 6)).astype(np.float32)
    idf = np.log(31 / ((tf > 0).sum(axis=0) + 1))
    plain = np.linalg.svd(normalize(tf * idf)[:20])[2][:2].T * idf[:, None]
    found = lsa_projection(csr_array(tf), 2, lambda rows: rows[:20])
    assert np.abs(found) == pytest.approx(np.abs(plain), abs=1e-4)
