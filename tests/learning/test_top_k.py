import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, random_array

from yelp_pipeline.learning.top_k import top_k_columns, top_k_product


def test_top_k_columns_break_ties_to_the_lower_and_pad_where_none_is_left():
    scores = np.float32([[-2, 5, -np.inf, 5, -1], [-np.inf, -np.inf, 0, -np.inf, -3]])

    assert top_k_columns(scores, 3).tolist() == [[1, 3, 4], [2, 4, -1]]


def test_top_k_columns_agree_with_a_stable_sort():
    scores = np.random.default_rng(0).integers(-20, 20, (30, 200)).astype(np.float32)

    assert (top_k_columns(scores, 24) == np.argsort(-scores, kind="stable")[:, :24]).all()


def test_top_k_of_a_product_are_the_largest_entries_off_the_diagonal():
    visits = random_array((60, 25), density=0.1, format="csr", dtype=np.float32, rng=0)
    product = (visits.T @ visits).toarray() * ~np.eye(25, dtype=bool)

    found = top_k_product(visits.T.tocsr(), visits, 12)

    assert (found.similarity == 0).any()
    assert ((found.businesses == -1) == (found.similarity == 0)).all()
    assert_allclose(np.sort(found.similarity), np.sort(product)[:, -12:], rtol=1e-5)
    named = np.take_along_axis(product, found.businesses, axis=1) * (found.similarity > 0)
    assert_allclose(named, found.similarity, rtol=1e-5)


def test_of_equal_entries_the_lower_restaurants_are_kept():
    visits = csr_array(np.float32([[1, 1, 1, 1, 4, 1, 1]]))

    found = top_k_product(visits.T.tocsr(), visits, 3)

    assert np.sort(found.businesses[[0, 6]]).tolist() == [[1, 2, 4], [0, 1, 4]]
