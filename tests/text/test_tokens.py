import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.learning.planted import BUSINESSES, REVIEWS, inputs_of
from yelp_pipeline.text import tokens as module
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import scan
from yelp_pipeline.text.tokens import as_arrow, spell, tokenize

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def words(text):
    ids, _, spellings = scan(as_arrow([text]))
    return spell(ids, spellings)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't GO!!", ["don't", "go", "!", "!"]),
        ("don\u2019t \u201cgo\u201d", ["don't", '"', "go", '"']),
        ("'the chefs' 2nd'", ["the", "chefs", "2nd"]),
        ("Crème BRÛLÉE, cre\u0300me", ["creme", "brulee", ",", "creme"]),
        ("yum😋❤\ufe0f", ["yum", "😋", "❤"]),
        ("Очень 好吃", ["очень", "好", "吃"]),
        ("\ufeffone\r\ntwo\tthree\u00a0four\x00", ["one", "\n", "two", "three", "four"]),
        ("cut off \ud83d", ["cut", "off"]),
        (" \t", []),
        (None, []),
    ],
)
def test_texts_are_cut_into_words_and_marks(text, expected):
    assert words(text) == expected


@quick
@given(st.text("abcXYZ019 .,!\n"))
def test_plain_text_is_cut_as_a_regular_expression_would(text):
    assert words(text) == re.findall(r"[a-z0-9]+|[.,!\n]", text.lower())


@quick
@given(st.lists(st.text() | st.none(), max_size=6))
def test_a_texts_ids_do_not_depend_on_its_company(texts):
    together = tokenize(texts)
    assert len(together) == len(texts)
    for row, text in enumerate(texts):
        assert np.array_equal(together.take([row]).ids, tokenize([text]).ids)


def test_a_huge_text_loses_nothing():
    assert tokenize(["so good! " * 200_000, "a" * 1_000_000]).lengths.tolist() == [600_000, 1]


def test_a_snapshots_tokens_are_those_of_its_texts(make_snapshot, monkeypatch):
    monkeypatch.setattr("yelp_pipeline.text.segments.TEXTS_PER_CHUNK", 7)
    monkeypatch.setattr("yelp_pipeline.snapshot.segments.MAX_TEXTS", 20)
    monkeypatch.setattr(module, "DOCUMENTS_PER_CHUNK", 9)
    rows = sorted(REVIEWS[:50], key=lambda row: (row["date"], row["review_id"]))
    rows = [row | {"text": None} if at % 5 == 0 else row for at, row in enumerate(rows)]
    tokens = inputs_of(make_snapshot, rows, BUSINESSES).tokens
    backwards, expected = np.arange(50)[::-1], tokenize(row["text"] for row in rows[::-1])
    assert np.array_equal(tokens.take(backwards).ids, expected.ids)
    assert np.array_equal(tokens.map(lambda some: some.lengths, backwards), expected.lengths)
    assert tokens.has_text.tolist() == [row["text"] is not None for row in rows]
    assert tokens.words(tokens.take([1]).ids) == rows[1]["text"].split()


@quick
@given(st.lists(st.lists(st.sampled_from("abcdefg!"), max_size=12), max_size=5))
def test_counts_agree_with_a_counter(texts):
    counts = tokenize(map(" ".join, texts)).counts(tokenize(["e a ! z c"]).ids)
    assert counts.toarray().tolist() == [[Counter(text)[w] for w in "ea!zc"] for text in texts]
    assert counts.nnz == np.count_nonzero(counts.toarray())


def test_any_id_is_counted_in_a_crowded_table():
    ids = np.random.default_rng(0).choice(1 << 32, 60_000, replace=False).astype(np.uint32)
    ids[:2] = 0, 15_000  # What an empty row of the table might be mistaken for.
    documents = Documents(np.tile(ids, 2), np.array([0, 2 * len(ids)]))
    for vocabulary in ids[:15_000], ids[2:15_002]:
        assert documents.counts(vocabulary).toarray().tolist() == [[2] * 15_000]


def test_the_commonest_come_first_and_ties_go_to_the_lower_id():
    assert tokenize(["? , ?", ". !"]).most_common(3).tolist() == [ord(mark) for mark in "?!,"]


def test_ngrams_keep_their_order_and_stay_within_a_document():
    grams = tokenize(["not very, good", "very not", "not"]).only_words().with_ngrams(3)
    assert grams.lengths.tolist() == [6, 3, 1]
    not_very = tokenize(["not very"]).with_ngrams(2).ids[1:2]
    assert grams.counts(not_very).toarray().ravel().tolist() == [1, 0, 0]
