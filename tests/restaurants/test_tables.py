import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from tests.restaurants.conftest import CUISINES
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants import review_index, tables
from yelp_pipeline.restaurants.review_search import similar_reviews
from yelp_pipeline.restaurants.training import fit_profiler
from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.model import FittedSentiment

KINDS = {"content", "rating", "visitors"}
NEUTRAL = FittedSentiment(SentimentClassifier.constant(np.array([1, 5])), {})


def write(inputs, profiler, folder):
    scored = StepInputs(inputs.settings, inputs.folders | {"similarities": folder})
    stars = scored.snapshot.reviews["stars"]
    scored.review_scores = pd.DataFrame({"sentiment": (stars / 5).where(scored.tokens.has_text)})
    tables.write_restaurants(scored, profiler, folder)
    tables.write_similarities(scored, profiler, folder)
    names = "restaurants", "similar_restaurants"
    return scored, *(pd.read_parquet(folder / f"{name}.parquet") for name in names)


@pytest.fixture(scope="module")
def written(inputs, profiler, tmp_path_factory):
    return write(inputs, profiler, tmp_path_factory.mktemp("tables"))


def test_restaurants_summarise_their_reviews(written, records):
    restaurants = written[1].set_index("business_id")
    stars = pd.DataFrame(records[1]).groupby("business_id")["stars"].mean()
    assert restaurants.index.tolist() == stars.index.tolist()
    assert restaurants["stars"].tolist() == pytest.approx(stars.tolist())
    assert restaurants["sentiment"].tolist() == pytest.approx((stars / 5).tolist())
    assert set(restaurants["review_count"]) == {10}
    assert set(restaurants["metro_name"]) == {"Alder, ZZ"}
    assert {"sushi", "miso", "sake", "ramen"} & set(restaurants.loc["b01", "topic_words"])


def test_neighbours_are_ranked_open_and_other(written, records):
    pairs, reviews = written[2], pd.DataFrame(records[1])
    everyone = reviews.groupby("business_id")["user_id"].agg(set)
    likers = reviews.query("stars >= 4").groupby("business_id")["user_id"].agg(set)
    assert set(pairs["kind"]) == KINDS
    assert "b00" in set(pairs["business_id"]) - set(pairs["similar_business_id"])
    for (business, kind), rows in pairs.groupby(["business_id", "kind"]):
        reviewers = likers if kind == "visitors" else everyone
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))
        assert rows["similarity"].is_monotonic_decreasing
        assert business not in set(rows["similar_business_id"])
        common = [
            len(reviewers[business] & reviewers[each]) for each in rows["similar_business_id"]
        ]
        assert rows["common_reviewers"].tolist() == common


def test_review_search_agrees_with_a_plain_cosine(written, records, monkeypatch):
    monkeypatch.setattr(review_index, "REVIEWS_PER_CHUNK", 64)
    texts, query = [row["text"] for row in records[1]], "The MISO, miso and basil; unheard-of!"
    words = CountVectorizer().fit(texts)
    counts = words.transform(texts).toarray()
    idf = np.log((len(texts) + 2) / ((counts > 0).sum(axis=0) + 1))
    [plain] = cosine_similarity(words.transform([query]).toarray() * idf, counts * idf)
    found = similar_reviews(written[0], NEUTRAL, query, 7)
    assert [row["similarity"] for row in found] == pytest.approx(np.sort(plain)[:-8:-1], abs=1e-5)
    assert found[0]["text"] == texts[plain.argmax()]


@pytest.mark.parametrize("text", ["", "!!!", "unheard", "'; --"])
def test_a_text_that_shares_no_word_finds_nothing(written, text):
    assert similar_reviews(written[0], NEUTRAL, text, 5) == []


def test_reviews_out_of_scope_are_not_searched(make_inputs, profiler, tmp_path):
    businesses = [{"business_id": "diner"}, {"business_id": "shop", "categories": ["Books"]}]
    reviews = [{"user_id": "u", "business_id": each, "text": "tea"} for each in ("diner", "shop")]
    inputs, *_ = write(make_inputs(businesses, reviews), profiler, tmp_path)
    assert [row["business_id"] for row in similar_reviews(inputs, NEUTRAL, "tea", 9)] == ["diner"]


def test_without_text_the_unknown_is_left_empty(make_inputs, records, tmp_path):
    inputs = make_inputs(records[0], [row | {"text": None} for row in records[1]])
    profiler = fit_profiler(inputs, inputs.snapshot.as_of)
    inputs, restaurants, pairs = write(inputs, profiler, tmp_path)
    assert restaurants["sentiment"].isna().all()
    assert restaurants["topic_words"].map(len).sum() == 0
    assert set(pairs["kind"]) == KINDS
    assert similar_reviews(inputs, NEUTRAL, "taco", 5) == []


def test_visitors_are_linked_by_likes_within_a_metro(make_inputs, profiler, tmp_path):
    businesses = [{"business_id": each} for each in ("cafe", "deli", "grill", "hated")]
    businesses += [{"business_id": "closed", "is_open": False}]
    businesses += [{"business_id": "far", "longitude": -80.0}]
    visits = [(user, each, 5) for user in "abc" for each in ("cafe", "grill", "closed", "far")]
    visits += [(user, "hated", 3) for user in "abc"] + [("a", "deli", 4), ("a", "deli", 5)]
    reviews = [dict(zip(("user_id", "business_id", "stars"), row, strict=True)) for row in visits]
    pairs = write(make_inputs(businesses, reviews), profiler, tmp_path)[2]
    found = pairs.query("kind == 'visitors'").set_index("business_id")
    columns = ["similar_business_id", "common_reviewers"]
    assert found.loc["cafe", columns].to_numpy().tolist() == [["grill", 3], ["deli", 1]]
    assert found.loc["cafe", "similarity"].iloc[0] == 1
    assert set(found.index) == {"cafe", "deli", "grill", "closed"}


def test_clusters_are_named_after_their_categories_and_city(written):
    names = written[1].set_index("business_id").loc[["b00", "b01", "b02"], "cluster_name"]
    assert names.tolist() == [f"{', '.join(each)} in Alder" for each in CUISINES]
