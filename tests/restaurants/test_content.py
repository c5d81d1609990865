from datetime import date

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from yelp_pipeline.restaurants.content import (
    ContentFeatures,
    NgramExtractor,
    content_neighbours,
    correlations,
)
from yelp_pipeline.text.tokens import tokenize

AS_OF = date(2021, 1, 1)


def test_correlations_worked_by_hand():
    rows = csr_array(np.array([[1.0, 2, 3], [1, 3, 2], [3, 2, 1], [2, 2, 2]]))
    assert correlations(rows[:1], rows)[0].tolist() == pytest.approx([1, 0.5, -1, 0])


def test_contractions_are_expanded_and_negations_kept(make_inputs):
    text = "I'm sure it wasn't fresh, and didnt taste"
    row = {"user_id": "u", "business_id": "b", "text": text}
    ngrams = NgramExtractor(make_inputs([{"business_id": "b"}], [row]).tokens)
    texts = [text, "I am sure it was not fresh and did not taste", "sure fresh taste"]
    found = ngrams(tokenize(texts))
    assert found.take([0]).ids.tolist() == found.take([1]).ids.tolist()
    assert found.lengths.tolist() == [5 + 4 + 3, 5 + 4 + 3, 3 + 2 + 1]


@pytest.mark.parametrize("word", ["hasnt", "havent", "hadnt", "arent", "wouldnt", "cannot"])
def test_a_contraction_without_its_apostrophe_is_a_negation(make_inputs, word):
    row = {"user_id": "u", "business_id": "b", "text": word}
    ngrams = NgramExtractor(make_inputs([{"business_id": "b"}], [row]).tokens)
    assert ngrams(tokenize([word])).ids.tolist() == tokenize(["not"]).ids.tolist()


def test_agrees_with_a_plain_computation(inputs, records):
    businesses, reviews = records
    ngrams = CountVectorizer(ngram_range=(1, 3), stop_words="english")
    counts = ngrams.fit_transform(row["text"] for row in reviews).toarray()
    names = sorted({name for row in businesses for name in row["categories"]})
    category_rows = [[name in row["categories"] for name in names] for row in businesses]
    plain = (np.corrcoef(counts.reshape(48, 10, -1).sum(axis=1)) + np.corrcoef(category_rows)) / 2
    all_rows = np.arange(48)
    found = ContentFeatures(inputs, AS_OF).similarity(all_rows, all_rows)
    assert found == pytest.approx(plain, abs=1e-4)


def test_neighbours_are_open_known_and_in_the_metro(make_inputs, records):
    businesses = [
        row | {"longitude": -80.0} if 30 <= i < 33 else row for i, row in enumerate(records[0])
    ]
    found = content_neighbours(make_inputs(businesses, records[1]), date(2020, 12, 1), 48)
    assert set(found.businesses[3]) == set(range(-1, 45)) - {0, 3, 30, 31, 32}
    assert set(found.businesses[3, :12] % 3) == {0}
    assert set(found.businesses[30]) == {31, 32, -1}
