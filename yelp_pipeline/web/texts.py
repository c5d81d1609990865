"""A typed review: its sentiment, the words that decided it, and reviews like it."""

import datetime
import re
import unicodedata
from itertools import groupby
from typing import Annotated

import pandas as pd
from fastapi import Query
from pydantic import BeforeValidator, Field

from yelp_pipeline.registry.records import Record
from yelp_pipeline.restaurants.review_search import similar_reviews
from yelp_pipeline.sentiment.explain import WeightedWords
from yelp_pipeline.text.scanner import alphabet
from yelp_pipeline.web.cached_release import Live
from yelp_pipeline.web.schemas import ReleaseResponse

MAX_PHRASES = 12
# Phrases below this share of the strongest one's weight are left out. They are words like "the".
MIN_WEIGHT_SHARE = 0.1
TOP_WORDS = 12
SIMILAR_REVIEWS = 5
# The limit is Yelp's own.
MAX_CHARACTERS = 5000
# A browser counts a line break as one character, and then sends it as two.
LINE_BREAKS = BeforeValidator(lambda text: text.replace("\r\n", "\n"))
TypedText = Annotated[str, LINE_BREAKS]
Text = Annotated[
    str, Field(max_length=MAX_CHARACTERS), LINE_BREAKS, Query(description="The text of a review.")
]


class WeightedPhrase(Record):
    text: str
    weight: float
    """What it adds to the log-odds of a positive review."""


class Sentiment(ReleaseResponse):
    positive_probability: float
    """The probability of 4 or 5 stars."""
    estimated_stars: float
    deciding: list[WeightedPhrase]
    """The words and phrases that weigh most, the strongest first."""
    passages: list[WeightedPhrase]
    """The whole text, cut where a deciding phrase starts or ends. The rest has weight 0."""


class SimilarReview(Record):
    review_id: str
    business_id: str
    name: str | None
    date: datetime.datetime
    stars: int
    similarity: float
    """The TF-IDF cosine. For praise or a complaint, it is lowered if the review disagrees."""
    text: str


class SimilarReviews(ReleaseResponse):
    reviews: list[SimilarReview]


def predict_sentiment(release: Live, text: Text) -> Sentiment:
    """How positive a text is, and the words that decided it."""
    [scores] = release.sentiment.predict(pd.DataFrame({"text": [text]})).to_dict("records")
    visible = [each for each in release.sentiment.explain(text) if is_wording(each[0])][
        :MAX_PHRASES
    ]
    deciding = [each for each in visible if abs(each[1]) >= MIN_WEIGHT_SHARE * abs(visible[0][1])]
    phrases = {
        name: [WeightedPhrase(text=words, weight=weight) for words, weight in weighted]
        for name, weighted in {"deciding": deciding, "passages": passages(text, deciding)}.items()
    }
    return Sentiment.model_validate({**release.metadata, **phrases, **scores})


def is_wording(phrase: str) -> bool:
    """Whether it has a letter, a digit or an emoji, and so is more than punctuation."""
    return any(each.isalnum() or unicodedata.category(each) == "So" for each in phrase)


def passages(text: str, deciding: WeightedWords) -> WeightedWords:
    """Split the text into weighted spans. Where phrases overlap, the stronger one wins."""
    # Fold each character as the tokeniser does, so that positions match. A space becomes NUL.
    folded = "".join(map(chr, alphabet()[1][[ord(character) for character in text]]))
    weights = [0.0] * len(text)
    for phrase, weight in reversed(deciding):
        pattern = "\0+".join(map(re.escape, phrase.split()))
        if phrase.isascii() and phrase[0].isalnum():
            pattern = rf"(?<!\w)(?<!\w'){pattern}(?!'?\w)"
        for match in re.finditer(pattern, folded):
            weights[match.start() : match.end()] = [weight] * len(match[0])
    spans = groupby(zip(text, weights, strict=True), key=lambda each: each[1])
    return [("".join(character for character, _ in span), weight) for weight, span in spans]


def find_similar_reviews(release: Live, text: Text) -> SimilarReviews:
    """The reviews in scope that are most like a text."""
    found = similar_reviews(release.step_inputs, release.sentiment.fitted, text, SIMILAR_REVIEWS)
    return SimilarReviews.model_validate(release.metadata | {"reviews": found})
