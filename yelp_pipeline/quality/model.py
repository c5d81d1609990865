"""The registered review quality model: gradient-boosted trees on point-in-time features."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.learning.cache import ValueCache, row_hashes
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.model import Evaluation, FittedModel, Model
from yelp_pipeline.learning.plots import bar_plot
from yelp_pipeline.learning.probabilities import evaluate_probabilities
from yelp_pipeline.learning.slices import bucket_labels, metro_names, prior_review_counts
from yelp_pipeline.quality.classifier import QualityClassifier
from yelp_pipeline.quality.features import QualityFeatureBuilder
from yelp_pipeline.quality.running_totals import HIGH_QUALITY_VOTES
from yelp_pipeline.quality.state import QualityFeatureState
from yelp_pipeline.text.tokens import tokenize

LABEL_DELAY = timedelta(days=28)
"""Votes keep arriving, so a review's label counts only once it is this old."""

MAX_REVIEWS = 600_000
REVIEWS_PER_CHUNK = 20_000
PLOTTED_FEATURES = 20
STORED_AS = {"classifier": "judge"}


@dataclass
class FittedQuality(FittedModel):
    classifier: QualityClassifier | None
    """None if the votes gave nothing to learn. Every review then gets `base_rate`."""
    base_rate: float | None
    """The share of high quality among the training reviews, or None for a source without votes."""
    labels_until: date

    @classmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        """Learn from the reviews that were `LABEL_DELAY` old by `until`."""
        inputs.count_training_reviews(until)
        labels_until, votes = until - LABEL_DELAY, inputs.snapshot.reviews["votes"].to_numpy()
        mature = votes[: inputs.snapshot.reviews_before(labels_until)]
        reviews = np.flatnonzero(~np.isnan(mature))[-MAX_REVIEWS:]
        base_rate = float(np.mean(votes[reviews] >= HIGH_QUALITY_VOTES)) if len(reviews) else None
        return cls(QualityClassifier.fit(inputs, reviews), base_rate, labels_until)

    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        """The window is moved back by `LABEL_DELAY`, as the training labels were."""
        snapshot, start = inputs.snapshot, since - LABEL_DELAY
        rows = snapshot.reviews.iloc[snapshot.in_scope_between(start, snapshot.as_of - LABEL_DELAY)]
        rows = rows.dropna(subset="votes")
        reviews = rows.index.to_numpy()
        earlier = prior_review_counts(snapshot, rows["user"], start)
        slices = {
            "metro": metro_names(snapshot, rows["business"].to_numpy()),
            "author's reviews": bucket_labels(earlier, (0, 1, 10)),
            "tokens": bucket_labels(inputs.tokens.lengths[reviews], (0, 1, 100)),
        }
        probabilities = np.nan_to_num(self._score(inputs, reviews, start))
        high = rows["votes"].to_numpy() >= HIGH_QUALITY_VOTES
        evaluation = evaluate_probabilities(probabilities, high, slices)
        if importances := self.classifier and self.classifier.importances():
            largest = sorted(importances.items(), key=lambda each: -each[1])[:PLOTTED_FEATURES]
            evaluation.plots["features"] = bar_plot(largest, "Top features", "Share of gain")
        return evaluation

    def with_features(self, inputs: StepInputs) -> "QualityModel":
        return QualityModel(self, QualityFeatureState.from_inputs(inputs))

    def score(self, inputs: StepInputs, cache: ValueCache | None = None) -> pd.DataFrame:
        """`quality` for each review, from the reviews of earlier days; NaN out of scope."""
        snapshot = inputs.snapshot
        in_scope = snapshot.in_scope_between(None, snapshot.as_of)
        quality = np.full(snapshot.review_count, np.nan, np.float32)
        quality[in_scope] = self._score(inputs, in_scope, snapshot.as_of, cache)
        return pd.DataFrame({"quality": quality})

    def _score(
        self, inputs: StepInputs, reviews: np.ndarray, cutoff: date, cache: ValueCache | None = None
    ) -> np.ndarray:
        if (classifier := self.classifier) is None:
            return np.full(len(reviews), self.base_rate, np.float32)
        builder, known = QualityFeatureBuilder.from_inputs(inputs), cache or ValueCache()
        fingerprints = inputs.snapshot.column("fingerprint")

        def score_chunk(chunk: tuple[np.ndarray, dict[str, np.ndarray]]) -> np.ndarray:
            numbers, features = chunk

            def predict(new: np.ndarray) -> np.ndarray:
                chosen = {name: values[new] for name, values in features.items()}
                found = classifier.probabilities(chosen, inputs.tokens.take(numbers[new]))
                return found.astype(np.float32)

            # An edit of one review can change the features of later ones, so they are in the key.
            return known.get(row_hashes(fingerprints[numbers], features.values()), predict)

        # Features are built in date order on this thread, while the other threads score them.
        chunks = ((c, builder.for_history(c, cutoff)) for c in chunked(reviews, REVIEWS_PER_CHUNK))
        return np.concatenate(list(parallel_map(score_chunk, chunks)), dtype=np.float32)


@dataclass
class QualityModel(Model):
    name = "quality"
    features_version = 1
    summary = (
        "The probability that a review gets more than two votes, from its stars, structure and "
        "words, and from earlier reviews of its author and its business. It uses no total from the "
        "day of the export. Votes follow an author's audience as much as a review's merit."
    )
    score_name = "log-likelihood"
    baseline_name = "the share of reviews with more than two votes"
    example: ClassVar[dict[str, Any]] = {
        "review_id": "a-review",
        "user_id": "a-user",
        "business_id": "a-restaurant",
        "stars": 4,
        "date": "2022-01-31 19:30:00",
        "text": "Go early, sit at the counter, and ask for the daily soup.",
    }
    required = ("user_id", "business_id")

    fitted_class = FittedQuality

    fitted: FittedQuality
    state: QualityFeatureState

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A review without a date is taken to be of the as-of date, unless the history holds it."""
        documents = tokenize(rows.get("text", [None] * len(rows)))
        features = self.state.features(rows, documents.lengths)
        classifier, base_rate = self.fitted.classifier, self.fitted.base_rate
        quality = classifier.probabilities(features, documents) if classifier else base_rate
        return pd.DataFrame({"quality": quality}, rows.index, dtype=np.float64)

    def save(self, folder: Path) -> None:
        self.state.save(folder)
        labels = {"share": self.fitted.base_rate, "until": self.fitted.labels_until}
        write_json(folder / "labels.json", labels)
        if self.fitted.classifier:
            self.fitted.classifier.save(folder / STORED_AS["classifier"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        labels, saved = read_json(folder / "labels.json"), folder / STORED_AS["classifier"]
        classifier = QualityClassifier.load(saved) if saved.exists() else None
        fitted = FittedQuality(classifier, labels["share"], date.fromisoformat(labels["until"]))
        return cls(fitted, QualityFeatureState.load(folder))
