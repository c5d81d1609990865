import numpy as np
from numpy.testing import assert_allclose

from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.recommend.recommenders.ranker.covisitation import ColumnIndex, neighbour_scores
from yelp_pipeline.recommend.recommenders.ranker.proximity import RADII, proximity


def test_a_visit_counts_in_full_on_the_spot_and_a_quarter_at_the_radius():
    there = np.outer([1, 0, 0], [0, *RADII.values()])[None]

    near = proximity(np.array([0, 1]), np.zeros((1, 3)), np.full((4, 1), 8), there, floor=1)

    assert_allclose(near[:, 0, 0], 9)
    assert_allclose(near[:, 0, 1:].diagonal(), 3)


def test_neighbour_scores_add_up_over_a_users_visits():
    nearest = ItemNeighbours(
        np.array([[1, 2], [2, -1], [0, 0]]), np.array([[3, 5], [7, 0], [0, 0]])
    )
    visits = np.array([0, 2, 2]), [0, 1], [1, 10]

    scores = neighbour_scores(nearest, *visits, ColumnIndex([2, 0], 3), floor=0.5)

    # Restaurant 1 is not in the index, so its score goes to the spare column.
    assert scores.tolist() == [[75.5, 0.5, 3.5], [0.5, 0.5, 0.5]]
