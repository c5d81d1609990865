"""Section 4.1: the reviews of two years, their labels, and the paper's groups of features."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
from textblob.en import lexicon
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from yelp_pipeline.core import sql
from yelp_pipeline.core.arrays import sample
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.quality.features import MARKS, feature_table
from yelp_pipeline.quality.ledger import MANY_VOTES
from yelp_pipeline.restaurants.categories import category_matrix
from yelp_pipeline.studies.case import Case, extent, need
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

MOST_PER_YEAR = 15_000
TOP_CATEGORIES = 184
WITH_TOTALS, WITHOUT_TOTALS = "With export-day totals", "Without the totals"
EITHER_WAY = ["stars", "user_months_active", "user_friends"]
# The pipeline's counterparts of the totals, from the reviews before each one.
FROM_EARLIER_REVIEWS = [
    "user_reviews",
    "user_votes",
    "user_mean_stars",
    "user_elite_years",
    "business_reviews",
    "business_mean_stars",
]
PARTS_OF_SPEECH = {
    "nouns": "NN",
    "verbs": "VB",
    "adjectives": "JJ",
    "adverbs": "RB",
    "pronouns": "PRP",
    "determiners": "DT",
    "prepositions": "IN",
}


@dataclass
class Features:
    """Rows of the training year, then of the test year."""

    reviews: np.ndarray
    is_test: np.ndarray
    is_high: np.ndarray
    non_text: dict[str, pd.DataFrame]
    """With the totals and without."""
    text_statistics: pd.DataFrame
    documents: Documents
    description: str


@lru_cache(1)
def features_of(case: Case) -> Features:
    """Kept between experiments, because VADER is slow."""
    years = [case.with_text(labelled(case, year)) for year in (case.test_year - 1, case.test_year)]
    train, test = (sample(each, MOST_PER_YEAR) for each in years)
    reviews = np.concatenate([train, test])
    is_high = case.reviews["votes"].loc[reviews].to_numpy() >= MANY_VOTES
    for year, labels in enumerate(np.split(is_high, [len(train)]), case.test_year - 1):
        what = f"reviews of {year} with text and votes in the rarer class of quality"
        need(np.bincount(labels, minlength=2).min(), 20, what)

    own = feature_table(case.evidence, reviews).reset_index(drop=True)
    shared = pd.concat([own[EITHER_WAY], _categories(case, reviews)], axis=1)
    totals = {WITH_TOTALS: export_totals(case, reviews), WITHOUT_TOTALS: own[FROM_EARLIER_REVIEWS]}
    non_text = {
        name: pd.concat([each.assign(user_elite=each["user_elite_years"] > 0), shared], axis=1)
        for name, each in totals.items()
    }
    documents = case.evidence.tokens.take(reviews)
    statistics = text_statistics(case.texts(reviews), documents, case.evidence.tokens)
    description = (
        f"Learned from {extent(len(train), len(years[0]), f'reviews of {case.test_year - 1}')} and "
        f"tested on {extent(len(test), len(years[1]), f'of {case.test_year}')}, all with text."
    )
    is_test = np.arange(len(reviews)) >= len(train)
    statistics = pd.concat([statistics, own[list(MARKS)]], axis=1)
    return Features(reviews, is_test, is_high, non_text, statistics, documents, description)


def labelled(case: Case, year: int) -> np.ndarray:
    """The year's reviews in scope whose votes are known."""
    snapshot = case.evidence.snapshot
    reviews = snapshot.in_scope_between(date(year, 1, 1), date(year + 1, 1, 1))
    return reviews[snapshot.reviews["votes"].notna().to_numpy()[reviews]]


def export_totals(case: Case, reviews: np.ndarray) -> pd.DataFrame:
    """Snapshots leave these out, so they come from the warehouse. `reviews` must ascend."""
    connection = case.evidence.snapshot.connect()
    connection.register("asked", pd.DataFrame({"review": reviews}))
    wanted = connection.sql("""
        SELECT review, user_id, business_id FROM asked JOIN reviews USING (review)
        JOIN users USING ("user") JOIN businesses USING (business)""").df()
    with warehouse.reading(case.settings.paths) as stored:
        stored.register("wanted", wanted)
        return stored.sql(sql.script(__file__, "totals")).df().astype(float)


def text_statistics(texts: list[str], documents: Documents, tokens: Tokens) -> pd.DataFrame:
    words, vader = documents.only_words(), SentimentIntensityAnalyzer()
    sizes = np.maximum(words.lengths, 1)
    columns = {"characters": np.array([len(text) for text in texts]), "words": words.lengths}
    columns["characters_per_word"] = columns["characters"] / sizes
    # TextBlob's tagger looks each word up alone, so each distinct word is tagged once.
    ids = np.unique(words.ids)
    tags = np.array([lexicon.get(word, "NN") for word in tokens.words(ids)], str)
    counts = words.counts(ids)
    for name, tag in PARTS_OF_SPEECH.items():
        columns[name] = counts @ np.strings.startswith(tags, tag) / sizes
    return pd.DataFrame(columns).assign(vader=[vader.polarity_scores(t)["compound"] for t in texts])


def without_categories(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, ~table.columns.str.startswith("category: ")]


def _categories(case: Case, reviews: np.ndarray) -> pd.DataFrame:
    listed = case.evidence.snapshot.restaurants["categories"]
    names = listed.explode().value_counts().index[:TOP_CATEGORIES].to_numpy(str)
    rows = category_matrix(listed, names)[case.reviews["business"].loc[reviews].to_numpy()]
    return pd.DataFrame(rows.toarray(), columns=[f"category: {name}" for name in names])
