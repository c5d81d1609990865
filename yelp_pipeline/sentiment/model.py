"""The registered sentiment model: a calibrated linear classifier on hashed n-grams."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.arrays import StoredAs, load_arrays, save_arrays
from yelp_pipeline.learning.cache import ValueCache
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.model import Evaluation, FittedModel, Model
from yelp_pipeline.learning.plots import bar_plot
from yelp_pipeline.learning.probabilities import evaluate_probabilities
from yelp_pipeline.learning.slices import bucket_labels, metro_names
from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.explain import WeightedWords, strongest_words, word_contributions
from yelp_pipeline.sentiment.lexicon.dish_words import learn_lexicon
from yelp_pipeline.sentiment.lexicon.roles import Lexicon
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.text.tokens import tokenize

# A review of Yelp's 5,000 characters exceeds this only if it is mostly punctuation.
MAX_TOKENS = 1500
PLOTTED_WORDS = 15


@dataclass
class FittedSentiment(FittedModel):
    classifier: Annotated[SentimentClassifier, StoredAs("reader")]
    strongest: dict[str, WeightedWords]
    lexicon: Lexicon | None = None
    """None in versions from before the model carried it."""

    @classmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        """A source without text gives a constant model."""
        earlier, settings = inputs.count_training_reviews(until), inputs.settings.sentiment
        stars, in_scope = (inputs.snapshot.reviews[c].to_numpy() for c in ("stars", "in_scope"))
        lengths = inputs.tokens.lengths[:earlier]
        reviews = np.flatnonzero((lengths > 0) & (lengths <= MAX_TOKENS))[-settings.max_texts :]
        documents = inputs.tokens.take(reviews)
        if len(reviews):
            classifier = SentimentClassifier.fit(
                documents, stars[reviews], in_scope[reviews], settings
            )
        else:
            classifier = SentimentClassifier.constant(stars[:earlier])
        lexicon = learn_lexicon(inputs.tokens, inputs.reviews_with_text(None, until))
        return cls(classifier, strongest_words(classifier, documents, inputs.tokens), lexicon)

    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        snapshot, tokens = inputs.snapshot, inputs.tokens
        reviews = inputs.reviews_with_text(since, snapshot.as_of)
        rows = snapshot.reviews.iloc[reviews]
        probability, stars = tokens.map(self.classifier.predict, reviews).T
        slices = {
            "metro": metro_names(snapshot, rows["business"].to_numpy()),
            "tokens": bucket_labels(tokens.lengths[reviews], (1, 50, 200)),
        }
        given = rows["stars"].to_numpy()
        evaluation = evaluate_probabilities(probability, given >= LIKED_STARS, slices)
        if len(reviews):
            evaluation.metrics["stars/rmse"] = float(np.sqrt(np.mean((stars - given) ** 2)))
            evaluation.metrics["stars/accuracy"] = float(np.mean(np.rint(stars) == given))
        if words := [each for side in self.strongest.values() for each in side[:PLOTTED_WORDS]]:
            evaluation.plots["top_words"] = bar_plot(words, "Strongest words", "Log-odds")
        return evaluation

    def with_features(self, inputs: StepInputs) -> "SentimentModel":
        return SentimentModel(self)

    def score(self, inputs: StepInputs, cache: ValueCache | None = None) -> pd.DataFrame:
        """`sentiment` and `opinion` for each of the snapshot's reviews, NaN without a text."""
        reviews = np.flatnonzero(inputs.tokens.has_text)
        scores = np.full((inputs.snapshot.review_count, 2), np.nan, np.float32)
        # Random reads are faster from a copy, which gets huge pages, than from the mapped file.
        classifier = replace(self.classifier, weights=self.classifier.weights.copy())
        scores[reviews] = (cache or ValueCache()).get(
            inputs.snapshot.column("fingerprint")[reviews],
            lambda new: inputs.tokens.map(classifier.predict, reviews[new]).astype(np.float32),
        )
        return pd.DataFrame(scores, columns=["sentiment", "opinion"])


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

    fitted_class = FittedSentiment

    fitted: FittedSentiment

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """An empty or missing text gets the averages of the training reviews."""
        predictions = self.fitted.classifier.predict(tokenize(rows["text"]))
        return pd.DataFrame(predictions, rows.index, ["positive_probability", "estimated_stars"])

    def explain(self, text: str) -> WeightedWords:
        """The text's words and bigrams with what each adds to the log-odds, the strongest first."""
        return word_contributions(self.fitted.classifier, text)

    def top_words(self, n: int) -> dict[str, WeightedWords]:
        """Up to `n` (at most 100) `positive` and `negative` words, the strongest first."""
        return {side: words[:n] for side, words in self.fitted.strongest.items()}

    def save(self, folder: Path) -> None:
        save_arrays(self.fitted, folder, without=["strongest", "lexicon"])
        if self.fitted.lexicon:
            save_arrays(self.fitted.lexicon, folder / "lexicon")
        write_json(folder / "top_words.json", self.fitted.strongest)

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "top_words.json")
        strongest = {side: [tuple(each) for each in words] for side, words in saved.items()}
        stored = folder / "lexicon"
        lexicon = load_arrays(Lexicon, stored) if stored.exists() else None
        return cls(load_arrays(FittedSentiment, folder, strongest=strongest, lexicon=lexicon))
