import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array, random_array

from yelp_pipeline.recommend.recommenders.ranker.covisitation import Columns, Links, strongest_links
from yelp_pipeline.recommend.recommenders.ranker.kernels import best_columns
from yelp_pipeline.recommend.recommenders.ranker.proximity import RADII, nearness


def test_best_columns_break_ties_to_the_lower_and_pad_where_none_is_left():
    scores = np.float32([[-2, 5, -np.inf, 5, -1], [-np.inf, -np.inf, 0, -np.inf, -3]])

    assert best_columns(scores, 3).tolist() == [[1, 3, 4], [2, 4, -1]]


def test_best_columns_agree_with_a_stable_sort():
    scores = np.random.default_rng(0).integers(-20, 20, (30, 200)).astype(np.float32)

    assert (best_columns(scores, 24) == np.argsort(-scores, kind="stable")[:, :24]).all()


def test_a_visit_counts_in_full_on_the_spot_and_a_quarter_at_the_radius():
    there = np.outer([1, 0, 0], [0, *RADII.values()])[None]

    near = nearness(np.array([0, 1]), np.zeros((1, 3)), np.full((4, 1), 8), there, floor=1)

    assert_allclose(near[:, 0, 0], 9)
    assert_allclose(near[:, 0, 1:].diagonal(), 3)


def test_the_strongest_links_are_the_largest_entries_off_the_diagonal():
    visits = random_array((60, 25), density=0.1, format="csr", dtype=np.float32, rng=0)
    product = (visits.T @ visits).toarray() * ~np.eye(25, dtype=bool)

    links = strongest_links(visits.T.tocsr(), visits, 12)

    assert (links.strengths == 0).any()
    assert_allclose(np.sort(links.strengths), np.sort(product)[:, -12:], rtol=1e-5)
    named = np.take_along_axis(product, links.neighbours, axis=1) * (links.strengths > 0)
    assert_allclose(named, links.strengths, rtol=1e-5)


def test_of_equally_strong_links_the_lower_restaurants_are_kept():
    visits = csr_array(np.float32([[1, 1, 1, 1, 4, 1, 1]]))

    links = strongest_links(visits.T.tocsr(), visits, 3)

    assert np.sort(links.neighbours[[0, 6]]).tolist() == [[1, 2, 4], [0, 1, 4]]


def test_links_add_up_over_a_users_visits():
    links = Links(np.array([[1, 2], [2, 0], [0, 0]]), np.array([[3, 5], [7, 0], [0, 0]]))

    reach = links.reach(np.array([0, 2, 2]), [0, 1], [1, 10], Columns([2, 0], 3), floor=0.5)

    # The link to restaurant 1 goes to the spare column.
    assert reach.tolist() == [[75.5, 0.5, 3.5], [0.5, 0.5, 0.5]]
