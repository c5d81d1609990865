import pytest

from yelp_pipeline.core.resources import limits
from yelp_pipeline.opinions import summaries, tables
from yelp_pipeline.sentiment.lexicon import dish_words

REVIEWS = {
    name: [f"We ordered the {dish}. The {dish} was delicious! The staff was rude."] * 5
    for name, dish in {"Elm": "goulash", "Fir": "paella", "Oak": "lamb stew"}.items()
}


@pytest.mark.parametrize("text", [None, "!!!", "and", "寿司"])
def test_without_text_or_opinions_the_tables_are_empty_with_the_same_columns(opinions, text):
    for empty, full in zip(opinions({"Elm": [text] * 5}), opinions(REVIEWS), strict=True):
        assert empty.empty and not full.empty
        assert empty.dtypes.to_dict() == full.dtypes.to_dict()


def test_the_columns_and_the_order(opinions):
    dishes, aspects = opinions(REVIEWS)
    assert dishes.to_dict("list") == {
        "business_id": ["Elm", "Fir", "Oak"],
        "rank": [1, 1, 1],
        "dish": ["goulash", "paella", "lamb stew"],
        "praised_by": [5, 5, 5],
    }
    assert list(aspects) == ["business_id", "aspect", "score", "mentions", "quote", "review_id"]
    assert aspects["aspect"].tolist() == ["food", "service"] * 3


def test_chunks_and_threads_change_nothing(opinions, monkeypatch):
    expected = opinions(REVIEWS)
    monkeypatch.setattr(summaries, "REVIEWS_PER_CHUNK", 2)
    monkeypatch.setattr(dish_words, "REVIEWS_PER_CHUNK", 2)
    monkeypatch.setattr(limits, "threads", 3)
    for found, table in zip(opinions(REVIEWS), expected, strict=True):
        assert found.equals(table)


def test_only_the_newest_reviews_are_read(opinions, monkeypatch):
    monkeypatch.setattr(tables, "NEWEST_REVIEWS", 4)
    old = [{"text": "The staff was rude.", "date": "2019-01-01"}] * 9
    new = [{"text": "The staff was lovely.", "date": "2020-01-01"}] * 4
    [row] = opinions({"Elm": old + new})[1].itertuples()
    assert (row.mentions, row.quote) == (4, "The staff was lovely.")
