"""The thesis's formulas, on ratings small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pytest

from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.recommend.recommenders.item_neighbours import (
    BiasBaseline,
    ItemKNN,
    ItemKNNParameters,
    whole_stars,
)

# The overall mean is 3.5. The users' means are 3, 4 and 3.5, and the restaurants' 4, 2, 3, 5, 3, 4.
STARS = [
    [5, 1, 3, 0, 0, 0],
    [3, 0, 0, 5, 0, 4],
    [0, 3, 3, 5, 3, 0],
]
NEAREST = [[3, 4, 5], [4, -1, -1], [1, 4, -1], [1, 0, 2], [5, -1, -1], [0, -1, -1]]
SIMILARITY = [
    [0.6, 0.5, 0.4],
    [0.2, 0, 0],
    [0.3, 0.1, 0],
    [0.75, 0.25, 0.2],
    [0.5, 0, 0],
    [0.4, 0, 0],
]
FIRST = np.array([0])


@pytest.fixture
def model(make_ratings):
    ratings = make_ratings(STARS)
    neighbours = ItemNeighbours(np.array(NEAREST, np.int32), np.array(SIMILARITY, np.float32))
    return ItemKNN(
        ItemKNNParameters(neighbours=2), ratings, BiasBaseline.fit(ratings, 0), neighbours
    )


def changed(model, **parameters):
    return replace(model, parameters=replace(model.parameters, **parameters))


def test_the_baseline_adds_both_departures_from_the_mean(model):
    found = model.baseline.stars(np.array([0, 1]), np.array([3, 1]))
    assert found == pytest.approx([3.5 + (3 - 3.5) + (5 - 3.5), 3.5 + (4 - 3.5) + (2 - 3.5)])


def test_shrinking_draws_the_departures_in(model):
    shrunk = BiasBaseline.fit(model.ratings, damping=2)
    assert shrunk.stars(0, 3) == pytest.approx(3.5 - 1.5 / (3 + 2) + 3 / (2 + 2))


def test_the_prediction_weighs_the_errors_on_the_k_nearest_that_the_user_rated(model):
    # User 0 gave restaurant 1 half a star less than its baseline, and restaurant 0 1.5 more.
    assert model.stars(FIRST, np.array([3])) == pytest.approx(4.5 + 0.75 * -0.5 + 0.25 * 1.5)
    assert changed(model, neighbours=1).stars(FIRST, np.array([3])) == pytest.approx(4.5 - 0.5)
    assert changed(model, neighbours=3).stars(FIRST, np.array([3])) == pytest.approx(
        4.5 + 0.1 / 1.2
    )


def test_with_no_rated_neighbour_it_is_the_baseline_in_any_order_of_pairs(model):
    found = model.stars(np.array([1, 0, 1]), np.array([4, 4, 4]))
    assert found == pytest.approx([3.5 - 0.5, 2.5, 3.5 - 0.5])


def test_the_list_is_the_k_neighbours_of_the_c_favourites(model):
    found = changed(model, favourites=1).recommend(FIRST, FIRST, 10)
    assert list(found["business"]) == [3, 4]
    assert (list(found["like_business"]), list(found["like_stars"])) == ([0, 0], [5, 5])


def test_the_list_is_ordered_by_mean_stars_or_by_the_prediction(model):
    by_mean = changed(model, neighbours=3, order="mean").recommend(FIRST, FIRST, 10)
    assert (list(by_mean["business"]), list(by_mean["score"])) == ([3, 5, 4], [5, 4, 3])
    assert list(changed(model, neighbours=3).recommend(FIRST, FIRST, 10)["business"]) == [5, 3, 4]


def test_a_closed_neighbour_gives_its_place_to_the_next(model):
    model.ratings.is_candidate[3] = False
    assert list(changed(model, favourites=1).recommend(FIRST, FIRST, 10)["business"]) == [5, 4]


def test_a_favourite_below_four_stars_is_not_cited(model):
    model.ratings.stars[0] = 3
    assert set(model.recommend(FIRST, FIRST, 10)["like_business"]) == {-1}


def test_predictions_round_to_the_five_star_scale():
    assert list(whole_stars(np.array([-0.3, 2.49, 2.5, 3.5, 6.2]))) == [1, 2, 3, 4, 5]
