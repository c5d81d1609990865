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
from yelp_pipeline.quality.features import PUNCTUATION, feature_table
from yelp_pipeline.quality.running_totals import HIGH_QUALITY_VOTES
from yelp_pipeline.restaurants.categories import category_matrix
from yelp_pipeline.studies.data import StudyData, count_of, require
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

MAX_PER_YEAR = 15_000
TOP_CATEGORIES = 184
WITH_TOTALS, WITHOUT_TOTALS = "With export-day totals", "Without the totals"
SHARED_FEATURES = ["stars", "user_months_active", "user_friends"]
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
class PaperFeatures:
    """Rows of the training year, then of the test year."""

    reviews: np.ndarray
    is_test: np.ndarray
    is_high: np.ndarray
    non_text: dict[str, pd.DataFrame]
    """With the totals and without."""
    text_statistics: pd.DataFrame
    documents: Documents
    description: str

    @property
    def test_labels(self) -> np.ndarray:
        return self.is_high[self.is_test]

    @property
    def without_categories(self) -> pd.DataFrame:
        """The non-text features with the totals, less the columns for categories."""
        return self.non_text[WITH_TOTALS].filter(regex="^(?!category: )")


@lru_cache(1)
def features_of(study: StudyData) -> PaperFeatures:
    """Cached between experiments, because VADER is slow."""
    years = [labelled(study, year) for year in (study.test_year - 1, study.test_year)]
    years = [each[study.inputs.tokens.has_text[each]] for each in years]
    train, test = (sample(each, MAX_PER_YEAR) for each in years)
    reviews = np.concatenate([train, test])
    is_high = study.reviews["votes"].loc[reviews].to_numpy() >= HIGH_QUALITY_VOTES
    for year, labels in enumerate(np.split(is_high, [len(train)]), study.test_year - 1):
        what = f"reviews of {year} with text and votes in the rarer class of quality"
        require(np.bincount(labels, minlength=2).min(), 20, what)

    own = feature_table(study.inputs, reviews).reset_index(drop=True)
    listed = study.inputs.snapshot.restaurants["categories"]
    names = listed.explode().value_counts().index[:TOP_CATEGORIES].to_numpy(str)
    flags = category_matrix(listed, names)[study.reviews["business"].loc[reviews].to_numpy()]
    categories = pd.DataFrame(flags.toarray(), columns=names).add_prefix("category: ")
    shared = own[SHARED_FEATURES].join(categories)
    totals = {WITH_TOTALS: export_totals(study, reviews), WITHOUT_TOTALS: own[FROM_EARLIER_REVIEWS]}
    non_text = {
        name: pd.concat([each.assign(user_elite=each["user_elite_years"] > 0), shared], axis=1)
        for name, each in totals.items()
    }
    documents = study.inputs.tokens.take(reviews)
    statistics = text_statistics(study.texts(reviews), documents, study.inputs.tokens)
    learned = count_of(len(train), len(years[0]), f"reviews of {study.test_year - 1}")
    tested = count_of(len(test), len(years[1]), f"of {study.test_year}")
    description = f"Learned from {learned} and tested on {tested}, all with text."
    is_test = np.arange(len(reviews)) >= len(train)
    statistics = pd.concat([statistics, own[list(PUNCTUATION)]], axis=1)
    return PaperFeatures(reviews, is_test, is_high, non_text, statistics, documents, description)


def labelled(study: StudyData, year: int) -> np.ndarray:
    """The year's reviews in scope whose votes are known."""
    snapshot = study.inputs.snapshot
    reviews = snapshot.in_scope_between(date(year, 1, 1), date(year + 1, 1, 1))
    return reviews[snapshot.reviews["votes"].notna().to_numpy()[reviews]]


def export_totals(study: StudyData, reviews: np.ndarray) -> pd.DataFrame:
    """Snapshots leave these out, so they come from the warehouse. `reviews` must ascend."""
    connection = study.inputs.snapshot.connect()
    connection.register("asked", pd.DataFrame({"review": reviews}))
    wanted = connection.sql("""
        SELECT review, user_id, business_id FROM asked JOIN reviews USING (review)
        JOIN users USING ("user") JOIN businesses USING (business)""").df()
    with warehouse.reading(study.settings.paths) as stored:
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
