"""Gradient-boosted trees (XGBoost) with a ridge regression on their residuals, Platt-scaled.

P(more than two votes) = sigmoid(a * trees(features) + b * ridge(words) + c)
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import xgboost as xgb
from scipy import sparse
from scipy.special import expit

from yelp_pipeline.core.resources import limits
from yelp_pipeline.learning.arrays import StoredAs, load_arrays, save_arrays
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.probabilities import MIN_PER_CLASS, calibration_split, platt_scaling
from yelp_pipeline.quality.features import PUNCTUATION_IDS, as_table, feature_table
from yelp_pipeline.quality.running_totals import HIGH_QUALITY_VOTES
from yelp_pipeline.text.documents import Documents

BINS = 64
PARAMETERS = {
    "objective": "binary:logistic",
    "min_child_weight": 20,
    "subsample": 0.6,
    "colsample_bytree": 0.35,
    "max_bin": BINS,
}
# Soft labels by vote count: two votes say more than none, though both are below the threshold.
SOFT_LABELS = {0: 0, 1: 0.08, 2: 0.3, 3: 0.7, 4: 0.9, 6: 1}
FRESH_SHARE, MAX_HISTORY_AGE_DAYS = 0.25, 120
OUT_OF_SCOPE_WEIGHT = 0.4
MAX_TEXTS = 300_000
SAMPLED_TOKENS = 4_000_000
MIN_OCCURRENCES = 10
L2_PENALTY = 30
ITERATIONS = 12


@dataclass
class WordResidualModel:
    """A ridge regression of the trees' residuals on the square roots of term frequencies."""

    vocabulary: np.ndarray
    """It starts with the punctuation, so that one pass over the tokens also counts that."""
    weights: np.ndarray

    @classmethod
    def fit(cls, documents: Documents, residuals: np.ndarray) -> Self:
        from scipy.sparse.linalg import lsqr

        sample = documents.ids[:: len(documents.ids) // SAMPLED_TOKENS + 1]
        ids, counts = np.unique(sample, return_counts=True)
        words = np.setdiff1d(ids[counts >= MIN_OCCURRENCES], PUNCTUATION_IDS)
        vocabulary = np.append(PUNCTUATION_IDS, words)
        tf = _sqrt_frequencies(documents.counts(vocabulary), documents.lengths)
        weights = lsqr(tf, residuals.astype(np.float32), L2_PENALTY**0.5, iter_lim=ITERATIONS)[0]
        return cls(vocabulary, weights.astype(np.float32))

    def transform(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Each document's punctuation counts, and the regression's prediction."""
        counts = documents.counts(self.vocabulary)
        punctuation = counts[:, : len(PUNCTUATION_IDS)].toarray()
        return punctuation, _sqrt_frequencies(counts, documents.lengths) @ self.weights


def _sqrt_frequencies(counts: sparse.csr_array, lengths: np.ndarray) -> sparse.csr_array:
    frequencies = np.repeat((lengths + 10).astype(np.float32), np.diff(counts.indptr))
    np.sqrt(np.divide(counts.data, frequencies, out=frequencies), out=frequencies)
    return sparse.csr_array((frequencies, counts.indices, counts.indptr), counts.shape)


@dataclass
class QualityClassifier:
    trees: xgb.Booster
    words: WordResidualModel
    calibration: Annotated[np.ndarray, StoredAs("to_odds")]
    """The coefficients a, b and c."""

    @classmethod
    def fit(cls, inputs: StepInputs, reviews: np.ndarray) -> Self | None:
        """Fit on reviews in date order. Returns None if their votes cannot be predicted."""
        rows = inputs.snapshot.reviews.iloc[reviews]
        high = rows["votes"].to_numpy() >= HIGH_QUALITY_VOTES
        if np.bincount(high, minlength=2).min() < MIN_PER_CLASS:
            return None
        table = feature_table(inputs, reviews, _sample_cutoffs(rows["date"].to_numpy()))
        train, held_out = calibration_split(rows["in_scope"].to_numpy())

        soft_labels = np.interp(rows["votes"], list(SOFT_LABELS), list(SOFT_LABELS.values()))
        weights = np.where(rows["in_scope"], 1, OUT_OF_SCOPE_WEIGHT)
        threads, settings = {"nthread": limits.threads}, inputs.settings.quality
        chosen = {"max_depth": settings.max_depth, "learning_rate": settings.learning_rate}
        matrix = xgb.QuantileDMatrix(
            table.iloc[train], soft_labels[train], weight=weights[train], max_bin=BINS, **threads
        )
        # Unlike `xgb.train`, this keeps the cached training margins, which are slow to recompute.
        trees = xgb.Booster(PARAMETERS | chosen | threads, [matrix])
        for number in range(settings.rounds):
            trees.update(matrix, number)
        residuals = soft_labels[train] - expit(trees.predict(matrix, output_margin=True))
        margins = trees.reset().inplace_predict(table.iloc[held_out], predict_type="margin")

        texts = np.flatnonzero(inputs.tokens.has_text[reviews[train]])[-MAX_TEXTS:]
        words = WordResidualModel.fit(inputs.tokens.take(reviews[train[texts]]), residuals[texts])
        _, scores = words.transform(inputs.tokens.take(reviews[held_out]))
        calibration = platt_scaling(np.column_stack([margins, scores]), high[held_out])
        return None if calibration is None else cls(trees, words, calibration)

    def __post_init__(self) -> None:
        # Scoring runs chunks in parallel, so each call gets one thread.
        self.trees.set_param({"nthread": 1})

    def probabilities(self, features: dict[str, np.ndarray], documents: Documents) -> np.ndarray:
        punctuation, scores = self.words.transform(documents)
        table = as_table(features, punctuation)
        # Given no rows, XGBoost returns a matrix, which `ravel` flattens.
        margins = self.trees.inplace_predict(table, predict_type="margin").ravel()
        a, b, c = self.calibration
        return expit(a * margins + b * scores + c)

    def importances(self) -> dict[str, float]:
        """Each feature's share of the total gain of the trees' splits."""
        gains = self.trees.get_score(importance_type="total_gain")
        return {name: float(gain / np.sum(list(gains.values()))) for name, gain in gains.items()}

    def save(self, folder: Path) -> None:
        save_arrays(self, folder, without=["trees"])
        self.trees.save_model(folder / "trees.ubj")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(cls, folder, trees=xgb.Booster(model_file=folder / "trees.ubj"))


def _sample_cutoffs(dates: np.ndarray) -> np.ndarray:
    """Random cut-offs that imitate serving, where the history may be current or months old."""
    rng = np.random.default_rng(0)
    ages = rng.integers(MAX_HISTORY_AGE_DAYS + 1, size=len(dates))
    ages[rng.random(len(dates)) < FRESH_SHARE] = 0
    return dates - ages.astype("timedelta64[D]")
