"""The paper's formulas, on cases small enough to work out on paper."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.recommend.recommenders.quality_hybrid import estimator
from yelp_pipeline.recommend.recommenders.quality_hybrid.estimator import (
    ObservedCells,
    PreferenceMatrix,
    RatingEstimator,
)
from yelp_pipeline.recommend.recommenders.quality_hybrid.model import QualityHybrid
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import (
    HybridOptions,
    ReviewSignals,
    quality_weights,
    quantile_match,
)
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.settings import Settings

CLUSTERS = np.array([0, 0, 1])
TWO = HybridOptions(neighbours=2)


def preferences(ratings, weights):
    cells = ObservedCells.gather(ratings, ratings.stars, np.array(weights, float), CLUSTERS, 2)
    return cells, cells.centred.toarray() + cells.mean


def test_a_cell_is_the_users_mean_over_the_cluster(make_ratings):
    cells, matrix = preferences(make_ratings([[5, 2, 1], [0, 0, 0], [5, 0, 2]]), [1] * 5)
    assert list(cells.users) == [0, 2]
    assert matrix == pytest.approx(np.array([[3.5, 1], [5, 2]]))
    assert cells.offsets == pytest.approx([(1 + 1) / (2 + 5), -2 / (1 + 5), 0])


def test_quality_filters_or_weighs_the_reviews_in_a_cell(make_ratings):
    ratings = make_ratings([[5, 2, 1], [4, 0, 0]])
    cells, matrix = preferences(ratings, [1, 0, 1, 0])
    assert (list(cells.users), matrix.tolist()) == ([0], [[5, 1]])
    assert preferences(ratings, [0.2, 0.1, 1, 1])[1][0] == pytest.approx([4, 1])


def test_quality_becomes_weights():
    quality = np.array([0.005, 0.01, 0.585, np.nan])
    assert list(quality_weights(quality, HybridOptions())) == [0, 1, 1, 1]
    assert quality_weights(quality, HybridOptions(quality_use="weight")) == pytest.approx(
        [0.005, 0.01, 0.585, 0.2]
    )


def test_polarity_takes_on_the_distribution_of_the_stars():
    found = quantile_match(np.array([0.9, -0.5, np.nan, 0.1, 0.2]), np.array([1, 5, 2, 4, 5]))
    assert np.array_equal(found, [5, 1, np.nan, 4, 5], equal_nan=True)


@pytest.mark.parametrize(
    ("opinion", "expected"), [("textblob", [5, 2, 3]), ("sentiment", [4.5, 1.5, 3])]
)
def test_opinions_come_from_the_texts_and_else_from_the_stars(make_snapshot, opinion, expected):
    texts = {2: "A wonderful, excellent soup.", 5: "An awful, horrible soup.", 3: None}
    reviews = [
        {"user_id": f"u{number}", "business_id": "b", "stars": stars, "text": text}
        for number, (stars, text) in enumerate(texts.items())
    ]
    snapshot = make_snapshot([{"business_id": "b"}], reviews)
    inputs = StepInputs(Settings(), {"snapshot": snapshot.folder})
    inputs.review_scores = pd.DataFrame({"opinion": [4.5, 1.5, np.nan], "quality": [0.5, 0, 0.5]})
    signals = ReviewSignals.read(
        inputs, UserRatings.before(snapshot, snapshot.as_of), HybridOptions(opinion=opinion)
    )
    assert list(signals.values["opinion"]) == expected
    assert list(signals.weights) == [1, 0, 1]


@pytest.fixture
def matrix():
    """User 0 has cosines of 24/25, 63/65 and 19/(5 * 26**0.5) with users 1, 2 and 4."""
    filled = np.array([[3, 4], [4, 3], [1.25, 3], [5, 1]], np.float32)
    return PreferenceMatrix(
        np.array([0, 1, 2, 4]), filled, np.ones_like(filled), CLUSTERS, np.array([0.5, 0, 0])
    )


def test_the_estimate_is_the_neighbours_mean_weighted_by_cosine(matrix):
    near, nearer = 24 / 25, 63 / 65
    expected = (near * 4 + nearer * 1.25) / (near + nearer)
    users, businesses = np.zeros(3, int), np.arange(3)
    assert matrix.estimate(users, businesses, TWO) == pytest.approx(
        [expected + 0.5, expected, 3], 1e-4
    )
    plain = matrix.estimate(users, businesses, replace(TWO, restaurant_offsets=False))
    assert plain == pytest.approx([expected, expected, 3], 1e-4)


def test_quality_weighs_a_neighbours_cell(matrix):
    matrix.weights[1, 0] = 3
    expected = (3 * 24 / 25 * 4 + 63 / 65 * 1.25) / (3 * 24 / 25 + 63 / 65)
    assert matrix.estimate(np.array([0]), np.array([1]), TWO) == pytest.approx([expected], 1e-4)


def test_a_user_without_a_row_gets_everyones_mean(matrix):
    assert matrix.estimate(np.array([3, 9]), np.array([2, 2]), TWO) == pytest.approx([11 / 4] * 2)


def test_the_fast_neighbours_agree_with_plain_cosines():
    filled = np.random.default_rng(0).uniform(3, 5, (300, 20)).astype(np.float32)
    unit = filled / np.linalg.norm(filled, axis=1, keepdims=True)
    plain = unit @ unit.T - 2 * np.eye(300)
    nearest, similarity = PreferenceMatrix(np.arange(300), filled, None, None, None).nearest(
        np.arange(300), 50
    )
    assert similarity == pytest.approx(np.take_along_axis(plain, nearest, axis=1), abs=1e-4)
    assert np.sort(similarity) == pytest.approx(np.sort(plain)[:, -50:], abs=1e-4)


def test_the_prediction_is_the_mean_of_both_estimates(matrix):
    opinion = replace(matrix, filled=np.full((4, 2), 2, np.float32))
    both = RatingEstimator(TWO, {}, {"rating": matrix, "opinion": opinion})
    assert both.stars(np.array([0]), np.array([2])) == pytest.approx([(3 + 2) / 2])


@pytest.fixture
def hybrid(make_ratings):
    """Restaurants have more predicted stars the higher their number, and neighbours in a ring."""
    flat = np.ones((1, 1), np.float32)
    matrix = PreferenceMatrix(np.array([0]), flat, flat, np.zeros(6, int), np.arange(6) / 2)
    ring = (np.arange(6)[:, None] + np.arange(1, 6)) % 6
    estimator = RatingEstimator(HybridOptions(pool_size=2), {}, {"rating": matrix})
    return QualityHybrid(estimator, make_ratings([[5, 2, 0, 0, 0, 0]]), ItemNeighbours(ring, None))


def test_the_pool_is_the_unvisited_nearest_to_the_favourite(hybrid):
    found = hybrid.recommend(np.array([0]), np.array([0]), 10)
    assert found[["business", "score", "like_business"]].to_numpy().tolist() == [
        [3, 2.5, 0],
        [2, 2, 0],
    ]


def test_a_picked_restaurant_seeds_the_pool_and_is_cited_only_if_liked(hybrid):
    found = hybrid.recommend_like(np.array([0, 0]), np.array([4, 0]), 1)
    assert found[["business", "like_business"]].to_numpy().tolist() == [[5, -1], [3, 0]]


def test_it_refuses_more_than_it_can_serve_or_nothing_at_all(make_ratings, monkeypatch):
    ratings = make_ratings([[5, 2, 1], [0, 0, 0], [5, 0, 2]])
    signals = ReviewSignals({"rating": ratings.stars}, np.zeros(5))
    with pytest.raises(PipelineError, match="no review to learn from"):
        RatingEstimator.fit(ratings, signals, CLUSTERS, 2, TWO)
    monkeypatch.setattr(estimator, "MAX_USERS", 1)
    with pytest.raises(PipelineError, match=r"up to 1 reviewers.*has 2 reviewers"):
        RatingEstimator.fit(ratings, signals, CLUSTERS, 2, TWO)
