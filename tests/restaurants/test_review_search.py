from types import SimpleNamespace

import numpy as np
import pytest

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants.review_index import cosines, write_index
from yelp_pipeline.restaurants.review_search import query_polarity, similar_reviews
from yelp_pipeline.text.tokens import tokenize

COMPLAINT, PRAISE = "I did not like the sushi.", "I really like the sushi."
# The probability that each text is positive.
REVIEWS = {
    "Great sushi!": 0.99,
    "I like the sushi.": 0.9,
    "The sushi was stale, and I did not finish it.": 0.05,
    "I did not like the soup.": 0.02,
    "I did not like the noise.": 0.02,
    "I did not like the wait.": 0.02,
    "I did not like the bill.": 0.02,
    "The tea did not come, like the last time I went.": 0.1,
}
QUERIES = {COMPLAINT: 0.4, PRAISE: 0.95, "sushi": 0.1}


def predict(documents):
    known = {tuple(tokenize([text]).ids): value for text, value in (REVIEWS | QUERIES).items()}
    texts = np.split(documents.ids, documents.offsets[1:-1])
    return np.array([[known[tuple(ids)]] for ids in texts])


SENTIMENT = SimpleNamespace(
    classifier=SimpleNamespace(predict=predict),
    strongest={"positive": [("great", 1)], "negative": [("rude", -1)]},
)


@pytest.fixture(scope="module")
def indexed(make_inputs, tmp_path_factory):
    reviews = [{"user_id": "u", "business_id": "b", "text": text} for text in REVIEWS]
    inputs, folder = make_inputs([{"business_id": "b"}], reviews), tmp_path_factory.mktemp("index")
    write_index(inputs, folder)
    return StepInputs(inputs.settings, inputs.folders | {"similarities": folder})


def search(inputs, text):
    """Each found review's similarity, best first, and every review's plain cosine."""
    found = {row["text"]: row["similarity"] for row in similar_reviews(inputs, SENTIMENT, text, 9)}
    plain = cosines(inputs.tokens, inputs.folders["similarities"], text)
    return found, dict(zip(REVIEWS, plain.tolist(), strict=True))


def test_a_complaint_finds_a_complaint_about_the_same_thing(indexed):
    found, plain = search(indexed, COMPLAINT)
    assert max(plain, key=plain.get) == "I like the sushi."
    assert next(iter(found)) == "The sushi was stale, and I did not finish it."
    # Of the 8 reviews, 7 have "I" and "the", 6 have "did", "not" and "like", and 3 have "sushi".
    idf = np.log(10 / (np.array([7, 7, 6, 6, 6, 3]) + 1))
    agreement, coverage = (1 - 0.99) / (1 - 0.4), idf[-1] / idf.sum()
    expected = plain["Great sushi!"] * agreement * coverage
    assert found["Great sushi!"] == pytest.approx(expected, rel=1e-4)


def test_praise_finds_praise(indexed):
    assert list(search(indexed, PRAISE)[0])[:2] == ["I like the sushi.", "Great sushi!"]


def test_a_keyword_is_ranked_by_the_cosine_alone(indexed):
    found, plain = search(indexed, "sushi")
    assert found == pytest.approx({text: cosine for text, cosine in plain.items() if cosine})


@pytest.mark.parametrize("text", REVIEWS)
def test_a_review_finds_itself_first(indexed, text):
    assert next(iter(search(indexed, text)[0].items())) == (text, pytest.approx(1))


@pytest.mark.parametrize(
    ("text", "positive", "polarity"),
    [
        ("waitress", 0.1, 0),
        ("green chile pork", 0.98, 0),
        ("I ordered the salmon.", 0.5, 0),
        ("Rude waitress", 0.1, -1),
        ("The soup was cold.", 0.1, -1),
        ("Wasn't hot", 0.6, -1),
        ("Great sushi!", 0.9, 1),
        ("The wings never disappoint.", 0.9, 1),
    ],
)
def test_only_an_opinion_has_a_polarity(text, positive, polarity):
    assert query_polarity(SENTIMENT, text, positive) == polarity
