from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.resources import limits
from yelp_pipeline.recommend.recommenders.ranker import pools, training
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.state import build_state

EVERYONE = np.arange(400)


def test_windows_are_back_to_back_and_shrink_with_a_short_history():
    assert training.window_starts(0, 5000)[:3] == [4909, 4818, 4727]
    assert training.window_starts(0, 60) == [50, 40, 30]
    assert training.window_starts(7, 8) == []


def test_a_label_is_a_review_that_a_list_could_have_foreseen(make_dataset):
    earlier = [(0, 0, 0, 4), *((1, each, 0, 4) for each in (1, 2, 3, 5, 6))]
    liked, disliked, repeated, closed = (0, 1, 5, 5), (0, 2, 5, 1), (0, 0, 5, 5), (0, 3, 5, 5)
    unopened, abroad, tip, newcomer = (0, 4, 5, 5), (0, 5, 5, 5), (0, 6, 5, 0), (2, 1, 5, 5)
    later = [liked, disliked, repeated, closed, unopened, abroad, tip, newcomer]
    dataset = make_dataset(
        earlier + later, np.arange(7), is_open=np.arange(7) != 3, metro=[0, 0, 0, 0, 0, 1, 0]
    )

    [labelled] = training.label_window(build_state(dataset, 5), dataset.log.between(5, 6))

    assert labelled.batch.users.tolist() == [0]
    assert_allclose(labelled.labels.toarray(), [[0, 1, training.UNLIKED_WEIGHT, 0, 0, 0, 0]])


def test_it_learns_that_people_eat_near_home(town, town_model, batch_on):
    dataset, homes = town
    batch = batch_on(dataset, 600, EVERYONE)

    lists, _ = town_model.rank(batch, 24)

    # A restaurant at random is 20 km away.
    assert np.abs(lists[:, :5] / 2 - homes[:, None]).mean() < 4


def test_it_learns_a_taste_for_a_price(make_dataset, train, batch_on):
    random, price = np.random.default_rng(0), np.arange(200) % 2 * 3 + 1.0
    visits = [
        (user, 2 * pair + user % 2, random.integers(600), 5)
        for user in range(400)
        for pair in random.choice(100, 4, replace=False)
    ]
    # Restaurants 200 and 201 share no visitor with any other, so only their price can tell.
    visits += [(400, 200, 0, 5), (401, 201, 0, 5)]
    dataset = make_dataset(visits, np.zeros(202), price=[*price, 1, 4])
    batch, unseen = batch_on(dataset, 600, EVERYONE), np.tile([200, 201], (400, 1))

    cheap, dear = train(dataset).explain(batch, unseen)["attributes"].to_numpy().reshape(-1, 2).T

    assert np.mean((dear > cheap) == EVERYONE % 2) > 0.9


@pytest.mark.parametrize("has_coordinates", [True, False])
def test_candidates_are_the_first_stages_best_open_and_new(town, train, batch_on, has_coordinates):
    dataset = town[0] if has_coordinates else replace(town[0], position=town[0].position * np.nan)
    retrieval, batch = train(dataset).retrieval, batch_on(dataset, 600, EVERYONE)
    everything = np.tile(np.arange(120), (400, 1))
    scores = retrieval.score(compute_features(batch, everything), batch.context)
    scores[batch.has_reviewed(everything) | ~batch.state.restaurants.is_candidate] = -np.inf

    found = retrieve(batch, retrieval.user_weights(batch.context), 10)

    assert_allclose(np.take_along_axis(scores, found, 1), -np.sort(-scores)[:, :10], atol=1e-4)


def test_a_metro_that_runs_short_is_padded(town, town_model, batch_on):
    dataset = replace(town[0], is_open=np.arange(120) < 3)

    lists, _ = town_model.rank(batch_on(dataset, 600, EVERYONE), 24)

    assert lists[:, :3].max() == 2
    assert (lists[:, 3:] == -1).all()


def test_in_a_large_metro_a_user_retrieves_the_popular_and_whatever_is_near(
    make_dataset, monkeypatch
):
    """User `n` has visited restaurant `n` alone. Restaurants 0 to 3 are the most popular."""
    monkeypatch.setattr(pools, "POOL_SIZE", 8)
    visits = [(each, each, 0, 4) for each in range(24)]
    visits += [(user, business, 0, 4) for business in range(4) for user in range(24, 30)]
    state = build_state(make_dataset(visits, np.arange(24)), 1)
    users, metros = np.arange(24), np.zeros(24, int)
    order = state.order_by_pool(users, metros)
    weights = {"popularity/this_year": np.ones((24, 1), np.float32)}

    found = retrieve(UserBatch(state, users[order], metros), weights, 24)

    offered = {user: set(row) - {-1} for user, row in zip(order, found, strict=True)}
    assert set().union(*offered.values()) == set(range(24))
    for user in range(5, 23):
        assert {0, 1, 2, 3} < offered[user] and {user - 1, user + 1} & offered[user]
        assert len(offered[user]) < 8


def test_a_review_is_a_locals_if_its_author_was_in_the_metro_weeks_before(make_dataset):
    """Restaurants 1 and 2 get the same reviews, but those of 2 are by people on a short trip."""
    visits = [(user, 0, 0 if user < 10 else 98, 4) for user in range(20)]
    visits += [(user, 1 + user // 10, 100, 4) for user in range(20)]
    visits += [(user, 3, 0, 4) for user in range(10, 20)]

    restaurants = build_state(make_dataset(visits, range(4), metro=[0, 0, 0, 1]), 101).restaurants

    assert (
        restaurants.feature("popularity/reviews")[1] == restaurants.feature("popularity/reviews")[2]
    )
    for name in "locals/reviews", "locals/share":
        assert restaurants.feature(name)[1] > restaurants.feature(name)[2]


def test_the_contributions_sum_to_the_score(town, town_model, batch_on):
    batch = batch_on(town[0], 600, EVERYONE[:20])
    lists, scores = town_model.rank(batch, 24)

    contributions = town_model.explain(batch, lists)

    assert_allclose(contributions.sum(axis=1), scores.ravel(), atol=1e-4)
    assert contributions.abs().mean().idxmax() == "place"


def test_the_thread_count_changes_no_bit(town, train, batch_on, monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(limits, "threads", threads)
        results.append(train(town[0]).rank(batch_on(town[0], 600, EVERYONE), 24))

    assert_array_equal(*results)


def test_too_few_returning_users_are_refused_with_a_fix(make_dataset, train):
    dataset = make_dataset([(user, user % 3, user, 5) for user in range(600)], km=[0, 1, 2])

    with pytest.raises(PipelineError, match=r"Too little data.*Ingest more"):
        train(dataset)
