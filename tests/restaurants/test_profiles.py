from datetime import date

import numpy as np
import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.resources import limits
from yelp_pipeline.restaurants import pooling
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.restaurants.training import fit_profiler

DECEMBER, AS_OF = date(2020, 12, 1), date(2021, 1, 1)
CUISINE = np.arange(48) % 3


def everything(profiler, inputs, day):
    return vars(profiler.describe(inputs, day)) | {"content": profiler.content(inputs, day)}


def test_cuisines_are_found_also_for_restaurants_new_since_training(inputs, profiler):
    profiles, content = profiler.describe(inputs, AS_OF), profiler.content(inputs, AS_OF)
    same = np.equal.outer(CUISINE, CUISINE)
    for labels in profiles.cluster, profiles.topics.argmax(axis=1):
        assert (np.equal.outer(labels, labels) == same).all()
    assert ((content @ content.T > 0.7) == same).all()
    assert np.linalg.norm(content, axis=1) == pytest.approx(1, abs=1e-5)
    assert "wasabi" in profiler.topic_words(8)[profiles.topics[1].argmax()]


def test_categories_are_grouped_by_what_their_reviews_say(profiler):
    groups = [set(group) - {"Restaurants"} for group in profiler.category_groups()]
    assert {"Japanese", "Sushi Bars"} in groups
    assert {"Italian", "Pizza"} in groups


def test_later_reviews_change_nothing(make_inputs, records, inputs, profiler):
    businesses, reviews = records
    later = {"stars": 1, "text": "dumpling noodle wonton"}
    reviews = [row | later if row["date"] >= DECEMBER else row for row in reviews]
    changed = make_inputs(businesses, reviews, **inputs.settings.restaurants.model_dump())
    np.testing.assert_equal(
        everything(fit_profiler(changed, DECEMBER), changed, DECEMBER),
        everything(profiler, inputs, DECEMBER),
    )


def test_threads_and_storage_change_no_bit(inputs, profiler, monkeypatch, tmp_path):
    monkeypatch.setattr(pooling, "RESTAURANTS_PER_CHUNK", 7)
    monkeypatch.setattr(limits, "threads", 1)
    alone = everything(profiler, inputs, AS_OF)
    monkeypatch.setattr(limits, "threads", 4)
    fit_profiler(inputs, DECEMBER).save(tmp_path)
    loaded = RestaurantProfiler.load(tmp_path)
    np.testing.assert_equal(everything(loaded, inputs, AS_OF), alone)
    assert loaded.metrics == profiler.metrics


def test_a_pool_holds_the_newest_reviews_with_text(make_inputs, monkeypatch):
    monkeypatch.setattr(pooling, "NEWEST_REVIEWS", 2)
    texts = ["first", "second", "third", None, "future"]
    reviews = [
        {"user_id": "u", "business_id": "b", "text": text, "date": date(2020, month, 1)}
        for month, text in enumerate(texts, 1)
    ]
    inputs = make_inputs([{"business_id": "b"}], reviews)
    pooled = pooling.PooledReviews.before(inputs, date(2020, 5, 1)).documents(np.array([0]))
    assert inputs.tokens.words(pooled.ids) == ["second", "third"]


@pytest.mark.parametrize("clustering", ["kmeans", "hierarchical", "gaussian_mixture"])
def test_a_source_without_text_or_coordinates_is_described(make_inputs, records, clustering):
    businesses = [row | {"latitude": None, "longitude": None} for row in records[0]]
    reviews = [row | {"text": None} for row in records[1]]
    inputs = make_inputs(businesses, reviews, clustering=clustering, clusters="auto", topics="auto")
    profiler = fit_profiler(inputs, DECEMBER)
    profiles, content = profiler.describe(inputs, AS_OF), profiler.content(inputs, AS_OF)
    assert np.ptp(profiles.topics) == 0
    assert ((content @ content.T > 0.7) == np.equal.outer(CUISINE, CUISINE)).all()
    assert all(len(set(CUISINE[profiles.cluster == each])) == 1 for each in profiles.cluster)


def test_one_restaurant_is_enough_and_none_is_refused(make_inputs):
    review = {"user_id": "u", "business_id": "b", "text": "Fine.", "date": "2020-06-01"}
    inputs = make_inputs([{"business_id": "b"}], [review])
    assert fit_profiler(inputs, DECEMBER).describe(inputs, AS_OF).cluster.tolist() == [0]
    with pytest.raises(PipelineError, match="too little data"):
        fit_profiler(inputs, date(2020, 6, 1))


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin.gz"])
def test_a_vectors_file_decides_the_groups(make_inputs, records, tmp_path, name):
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(2)
    words = ["Mexican", "sushi", "bars", "pizza", "japanese"]
    vectors.add_vectors(words, np.array([[1, 0], [1, 0.1], [1, -0.1], [0, 1], [0.1, 1]]))
    vectors.save_word2vec_format(str(tmp_path / name), binary="bin" in name)
    profiler = fit_profiler(make_inputs(*records, word_vectors=tmp_path / name), DECEMBER)
    assert sorted(profiler.category_groups()) == [["Japanese", "Pizza"], ["Mexican", "Sushi Bars"]]


@pytest.mark.parametrize("content", [None, b"", b"not vectors", b"9 2\na 1 2\n", b"1 2\nzz 1 2\n"])
def test_an_unusable_vectors_file_is_named(make_inputs, records, tmp_path, content):
    if content is not None:
        (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(PipelineError, match=r"vectors\.txt.*restaurants\.word_vectors"):
        fit_profiler(make_inputs(*records, word_vectors=tmp_path / "vectors.txt"), DECEMBER)
