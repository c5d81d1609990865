"""A typed review: its sentiment, the words that decided it, and reviews like it."""

import datetime
import re
from itertools import groupby

import pandas as pd

from yelp_pipeline.restaurants.search import similar_reviews
from yelp_pipeline.sentiment.explain import WeightedWords
from yelp_pipeline.text.scanner import alphabet
from yelp_pipeline.web.answers import Answer, Shape
from yelp_pipeline.web.opened import OpenRelease

DECIDING_WORDS = 12
# Of the strongest phrase's weight. Below it are words like "the", which decide nothing.
LEAST_SHARE = 0.1
TELLING_WORDS = 12
SIMILAR_REVIEWS = 5


class Phrase(Shape):
    text: str
    weight: float
    """What it adds to the log-odds of a positive review."""


class Sentiment(Answer):
    positive_probability: float
    """The probability of 4 or 5 stars."""
    estimated_stars: float
    deciding: list[Phrase]
    """The words and pairs that weigh most, the strongest first."""
    passages: list[Phrase]
    """The whole text, cut where a deciding phrase starts or ends. The rest has weight 0."""


class SimilarReview(Shape):
    review_id: str
    business_id: str
    name: str | None
    date: datetime.datetime
    stars: int
    similarity: float
    """The cosine of the two texts' TF-IDF vectors."""
    text: str


class SimilarReviews(Answer):
    reviews: list[SimilarReview]


def read_sentiment(opened: OpenRelease, text: str) -> Sentiment:
    [scores] = opened.sentiment.predict(pd.DataFrame({"text": [text]})).to_dict("records")
    visible = [each for each in opened.sentiment.explain(text) if each[0].strip()][:DECIDING_WORDS]
    deciding = [each for each in visible if abs(each[1]) >= LEAST_SHARE * abs(visible[0][1])]
    phrases = {
        name: [Phrase(text=words, weight=weight) for words, weight in weighted]
        for name, weighted in {"deciding": deciding, "passages": passages(text, deciding)}.items()
    }
    return Sentiment.model_validate({**opened.stamp, **phrases, **scores})


def passages(text: str, deciding: WeightedWords) -> WeightedWords:
    """Where phrases overlap, the stronger one has the shared word."""
    # Spelled as the model spells, one character for each of the text's, with NUL for a space.
    folded = "".join(map(chr, alphabet()[1][[ord(character) for character in text]]))
    weights = [0.0] * len(text)
    for phrase, weight in reversed(deciding):
        pattern = "\0+".join(map(re.escape, phrase.split()))
        if phrase.isascii() and phrase[0].isalnum():
            pattern = rf"(?<!\w)(?<!\w'){pattern}(?!'?\w)"
        for match in re.finditer(pattern, folded):
            weights[match.start() : match.end()] = [weight] * len(match[0])
    runs = groupby(zip(text, weights, strict=True), key=lambda each: each[1])
    return [("".join(character for character, _ in run), weight) for weight, run in runs]


def find_reviews(opened: OpenRelease, text: str) -> SimilarReviews:
    found = similar_reviews(opened.inputs, text, SIMILAR_REVIEWS)
    return SimilarReviews.model_validate(opened.stamp | {"reviews": found})
