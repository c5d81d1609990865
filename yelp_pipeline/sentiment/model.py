"""The registered sentiment model."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.labels import LIKED, reviews_to_learn_from
from yelp_pipeline.learning.model import Measurement, Model
from yelp_pipeline.learning.plots import bar_plot
from yelp_pipeline.learning.probabilities import measure_probabilities
from yelp_pipeline.learning.slices import metro_names, ranges
from yelp_pipeline.sentiment.reader import Reader
from yelp_pipeline.sentiment.words import Weighted, deciding_words, telling_words
from yelp_pipeline.text.tokens import tokenize

MOST_TEXTS = 800_000
# In tokens. Yelp's 5,000 characters hold more only as a run of marks.
LONGEST_TEXT = 1500
PLOTTED_WORDS = 15


@dataclass
class SentimentModel(Model):
    name = "sentiment"
    features_version = 1
    summary = (
        "The probability that a review has 4 or 5 stars, and its likely stars, from its text "
        "alone. It is linear in phrases of up to three words, so it misses irony, and it knows "
        "only the language that it was trained on."
    )
    score_name = "log-likelihood"
    baseline_name = "the share of positive reviews"
    example: ClassVar[dict[str, Any]] = {"text": "The noodles were worth the wait."}
    required = ("text",)

    reader: Reader
    telling: dict[str, Weighted]

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        """A source without text gives a constant model."""
        earlier = reviews_to_learn_from(evidence.snapshot, until)
        stars, in_scope = (evidence.snapshot.reviews[c].to_numpy() for c in ("stars", "in_scope"))
        lengths = evidence.tokens.lengths[:earlier]
        reviews = np.flatnonzero((lengths > 0) & (lengths <= LONGEST_TEXT))[-MOST_TEXTS:]
        documents = evidence.tokens.take(reviews)
        if len(reviews):
            reader = Reader.fit(documents, stars[reviews], in_scope[reviews])
        else:
            reader = Reader.constant(stars[:earlier])
        return cls(reader, telling_words(reader, documents, evidence.tokens))

    def measure(self, evidence: Evidence, since: date) -> Measurement:
        snapshot, tokens = evidence.snapshot, evidence.tokens
        reviews = snapshot.in_scope_between(since, snapshot.as_of)
        reviews = reviews[tokens.has_text[reviews]]
        rows = snapshot.reviews.iloc[reviews]
        probability, stars = tokens.map(self.reader.read, reviews).T
        slices = {
            "metro": metro_names(snapshot, rows["business"].to_numpy()),
            "tokens": ranges(tokens.lengths[reviews], (1, 50, 200)),
        }
        given = rows["stars"].to_numpy()
        measurement = measure_probabilities(probability, given >= LIKED, slices)
        if len(reviews):
            measurement.metrics["stars/rmse"] = float(np.sqrt(np.mean((stars - given) ** 2)))
            measurement.metrics["stars/accuracy"] = float(np.mean(np.rint(stars) == given))
        if words := [each for side in self.top_words(PLOTTED_WORDS).values() for each in side]:
            measurement.plots["top_words"] = bar_plot(words, "Most telling words", "Log-odds")
        return measurement

    def at(self, evidence: Evidence) -> Self:
        """It holds no facts."""
        return self

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """An empty or missing text gets the averages of the training reviews."""
        answers = self.reader.read(tokenize(rows["text"]))
        return pd.DataFrame(answers, rows.index, ["positive_probability", "estimated_stars"])

    def score(self, evidence: Evidence) -> pd.DataFrame:
        """`sentiment` and `opinion` for each of the snapshot's reviews, NaN without a text."""
        reviews = np.flatnonzero(evidence.tokens.has_text)
        scores = np.full((evidence.snapshot.review_count, 2), np.nan, np.float32)
        # Random reads are quicker from a copy, which gets huge pages, than from the mapped file.
        reader = replace(self.reader, weights=self.reader.weights.copy())
        scores[reviews] = evidence.tokens.map(reader.read, reviews)
        return pd.DataFrame(scores, columns=["sentiment", "opinion"])

    def explain(self, text: str) -> Weighted:
        """The text's words and pairs with what each adds to the log-odds, the strongest first."""
        return deciding_words(self.reader, text)

    def top_words(self, n: int) -> dict[str, Weighted]:
        """Up to `n` (at most 100) `positive` and `negative` words, the strongest first."""
        return {side: words[:n] for side, words in self.telling.items()}

    def save(self, folder: Path) -> None:
        save_arrays(self.reader, folder / "reader")
        write_json(folder / "top_words.json", self.telling)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "top_words.json")
        telling = {side: [tuple(each) for each in words] for side, words in saved.items()}
        return cls(load_arrays(Reader, folder / "reader"), telling)
