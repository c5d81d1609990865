from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from yelp_pipeline.recommend.recommenders.ranker import reasons
from yelp_pipeline.recommend.recommenders.ranker.batch import PROXIMITY_FLOOR
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.visits import MAX_VISITS

TIP = 0


def features_of(batch, candidates):
    found = compute_features(batch, np.tile(candidates, (len(batch.users), 1)))
    return {name: values[0] for name, values in found.items()}


def test_popularity_halves_with_age(make_dataset, batch_on):
    dataset = make_dataset([(0, 0, 0, 4), (1, 1, 719, 4), (2, 1, 719, 4)], km=[0, 1])

    old, new = features_of(batch_on(dataset, 720, [0]), [0, 1])["popularity/reviews"]

    assert new - old == pytest.approx(np.log(2.3 / 0.8), abs=0.002)


def test_a_tip_at_a_shop_places_its_author(make_dataset, batch_on):
    dataset = make_dataset([(1, 0, 0, 4), (0, 1, 0, TIP)], km=[2, 0], restaurants=1)

    [quarter] = features_of(batch_on(dataset, 1, [0]), [0])["place/quarter"]

    # The shop is one radius from the only restaurant, so closeness and density are both 1/4.
    assert quarter == pytest.approx(np.log1p(0.25 / (0.25 + 0.03) / PROXIMITY_FLOOR))


def test_a_chain_carries_the_users_rating_to_its_other_branches(make_dataset, batch_on):
    visits = [(0, 0, 0, 2), (1, 1, 0, 5), (1, 2, 0, 5)]
    dataset = make_dataset(visits, km=[0, 1, 2, 3], chain=[0, 0, 2, 2])

    found = features_of(batch_on(dataset, 1, [0]), [1, 2])

    assert_allclose(found["chain/verdict"], [2 - 3.7, 0], rtol=1e-6)
    # The second chain's other branch has no review yet, so it is not known to exist.
    assert -np.diff(found["chain/branches"]) == pytest.approx(np.log(2))


def test_only_the_likes_of_friends_count(make_dataset, batch_on):
    visits = [(1, 0, 0, 5), (2, 0, 0, 4), (2, 1, 0, 2), (3, 2, 0, 5)]
    dataset = make_dataset(visits, km=[0, 1, 2], friends=[(0, 1), (0, 2)])

    likes = features_of(batch_on(dataset, 1, [0]), [0, 1, 2])["friends/likes"]

    assert_allclose(likes, np.log1p([2, 0, 0]), rtol=1e-6)


def test_users_match_restaurants_that_are_written_about_as_they_write(make_dataset, batch_on):
    visits = [(1, 0, 0, 4), (2, 1, 1, 4), (0, 2, 2, 4)]
    dataset = make_dataset(visits, km=[0, 0, 0], restaurants=2)
    texts = np.float32([[1, 0], [0, 1], [0, 1]])
    dataset = replace(dataset, texts=texts, log=replace(dataset.log, text=np.arange(3)))

    unlike, alike = features_of(batch_on(dataset, 3, [0]), [0, 1])["text/itself"]

    assert unlike < 0 < alike


def test_visits_in_another_metro_do_not_place_a_user(make_dataset, batch_on):
    dataset = make_dataset([(0, 0, 0, 5), (1, 1, 0, 5)], km=[0, 1], metro=[0, 1])

    assert features_of(batch_on(dataset, 1, [0], metro=1), [1])["place/quarter"] == [0]


def test_a_heavy_users_oldest_review_still_counts_as_reviewed(make_dataset, batch_on):
    count = MAX_VISITS + 50
    dataset = make_dataset([(0, each, each, 4) for each in range(count)], km=np.zeros(count + 1))

    batch = batch_on(dataset, count, [0])

    assert batch.visits.counts == [MAX_VISITS]
    assert batch.has_reviewed(np.array([[0, count]])).tolist() == [[True, False]]


def test_nothing_from_the_day_on_reaches_a_feature(town, batch_on):
    dataset, random = town[0], np.random.default_rng(1)
    count = len(dataset.log.time)
    texts = random.normal(size=(count, 2)).astype(np.float32)
    whole = replace(dataset, texts=texts, log=replace(dataset.log, text=np.arange(count)))
    kept = np.searchsorted(dataset.log.time, 300)
    past = InteractionLog(**{name: column[:kept] for name, column in vars(whole.log).items()})
    users, candidates = np.arange(400), np.tile(np.arange(120), (400, 1))

    expected = batch_on(replace(whole, log=past, texts=texts[:kept]), 300, users)
    found = batch_on(whole, 300, users)

    assert dataset.log.time[kept] == 300
    for name, values in (compute_features(expected, candidates) | expected.context).items():
        assert_array_equal(
            (compute_features(found, candidates) | found.context)[name], values, name
        )


def test_only_a_similar_restaurant_that_is_still_liked_is_cited(make_dataset, batch_on):
    visits = [(0, 0, 0, 5), (0, 1, 0, 5), (0, 1, 1, 2)]
    dataset = make_dataset(visits, km=np.zeros(4), categories=np.float32([[1, 0], [0, 1]] * 2))

    cited, stars = reasons.similar_likes(batch_on(dataset, 2, [0]), np.array([[2, 3]]))

    assert (cited.tolist(), stars.tolist()) == ([[0, -1]], [[5, 0]])
