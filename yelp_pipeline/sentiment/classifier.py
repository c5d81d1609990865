"""Stacking of the linear models in `linear.py`, followed by Platt scaling.

log_odds = sum of the stacked n-gram weights / sqrt(tokens + 2) + intercept
P(4 or 5 stars) = sigmoid(a * asinh(log_odds / 4) + b)
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.learning.arrays import StoredAs, chunked
from yelp_pipeline.learning.probabilities import MIN_PER_CLASS, calibration_split, platt_scaling
from yelp_pipeline.sentiment.features import FEATURES_PER_TOKEN, hash_features
from yelp_pipeline.sentiment.linear import BLOCK_SIZE, POLARITY, STARS, fit_models
from yelp_pipeline.settings.hyperparameters import SentimentSettings
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.text.documents import Documents

# Log-odds beyond this are squashed, since some people praise a place and still give 3 stars.
SATURATION = 4


@dataclass
class SentimentClassifier:
    weights: np.ndarray
    """Each slot's polarity and stars weights, quantised to int16 for size and for exact sums."""
    dequantisation: Annotated[np.ndarray, StoredAs("to_odds")]
    """The slope and intercept that turn the quantised polarity margin into log-odds."""
    calibration: Annotated[np.ndarray, StoredAs("to_calibrated")]
    """The Platt coefficients a and b."""
    star_weights: Annotated[np.ndarray, StoredAs("to_stars")]
    """A linear regression of the stars on the two margins and the probability, intercept last."""
    prior: np.ndarray
    """The probability and the stars of an empty text."""

    @classmethod
    def constant(cls, stars: np.ndarray) -> Self:
        """A classifier that predicts the averages of these stars for every text."""
        share, mean = (np.sum(stars >= LIKED_STARS) + 1) / (len(stars) + 2), stars.mean()
        scales = np.zeros(2), np.array([0, logit(share)]), np.array([0, 0, 0, mean])
        return cls(np.zeros((2, 2), np.int16), *scales, np.array([share, mean]))

    @classmethod
    def fit(
        cls,
        documents: Documents,
        stars: np.ndarray,
        in_scope: np.ndarray,
        settings: SentimentSettings = SentimentSettings(),
    ) -> Self:
        """Falls back to a constant if there are too few texts, or they do not predict the stars."""
        constant, positive = cls.constant(stars), stars >= LIKED_STARS
        train_rows, held_out = calibration_split(in_scope)
        if np.bincount(positive[train_rows], minlength=2).min() < MIN_PER_CLASS:
            return constant
        models = fit_models(documents, stars, train_rows, settings)
        texts = documents.take(held_out)

        margins = _model_margins(texts, models)
        if (stacking := platt_scaling(margins, positive[held_out])) is None:
            return constant
        # The stack is linear, so it folds into one weight per slot for each of the two outputs.
        star_weights = _regress(margins, stars[held_out])
        folded = models @ np.column_stack([stacking, star_weights])[:-1].astype(np.float32)
        quantum = np.array([np.abs(column).max() for column in folded.T]) / np.iinfo(np.int16).max
        weights = np.rint(folded / quantum).astype(np.int16)

        margins = _margins(texts, weights)
        dequantisation = np.array([quantum[POLARITY], stacking[-1]])
        squashed = _squash(margins, dequantisation)
        if (calibration := platt_scaling(squashed[:, None], positive[held_out])) is None:
            return constant
        regressors = np.column_stack([margins, expit(np.polyval(calibration, squashed))])
        star_weights = _regress(regressors, stars[held_out])
        return cls(weights, dequantisation, calibration, star_weights, constant.prior)

    def predict(self, documents: Documents) -> np.ndarray:
        """A row for each document: the probability of 4 or 5 stars, and the stars."""
        margins = _margins(documents, self.weights)
        probability = expit(np.polyval(self.calibration, _squash(margins, self.dequantisation)))
        # Unlike a matrix product, this sum gives a text exactly the same result in any batch.
        regressors = np.column_stack([margins, probability, np.ones(len(margins))])
        stars = (regressors * self.star_weights).sum(axis=1).clip(1, 5)
        return np.where(documents.lengths[:, None] > 0, np.c_[probability, stars], self.prior)

    def contributions(self, documents: Documents) -> np.ndarray:
        """What each token's features add to its document's log-odds, before calibration."""
        slots, _ = hash_features(documents, len(self.weights))
        scales = np.repeat(_length_scales(documents), documents.lengths, axis=0)
        return self.weights[slots, POLARITY] * self.dequantisation[0] * scales


def _squash(margins: np.ndarray, dequantisation: np.ndarray) -> np.ndarray:
    return np.arcsinh(np.polyval(dequantisation, margins[:, POLARITY]) / SATURATION)


def _regress(regressors: np.ndarray, stars: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([regressors, np.ones(len(regressors))]), stars)[0]


def _length_scales(documents: Documents) -> np.ndarray:
    return 1 / np.sqrt(documents.lengths[:, None] + 2)


def _model_margins(documents: Documents, models: np.ndarray) -> np.ndarray:
    slots, offsets = hash_features(documents, len(models))
    entries = np.ones(slots.size, np.float32), slots.ravel(), offsets * FEATURES_PER_TOKEN
    features = sparse.csr_array(entries, (len(documents), len(models)))
    return features @ models * _length_scales(documents)


def _margins(documents: Documents, weights: np.ndarray) -> np.ndarray:
    sums, pairs = [], frozen(weights).view(np.int32).ravel()
    for block in chunked(np.arange(len(documents)), BLOCK_SIZE):
        slots, offsets = hash_features(documents.take(block), len(weights))
        sums.append(np.empty((len(block), 2)))
        _sum_slots(slots.ravel().view(np.int32), offsets, pairs, sums[-1])
    return np.concatenate(sums) * _length_scales(documents)


@kernel(nogil=True)
def _sum_slots(slots: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, sums: np.ndarray) -> None:
    """Overwrites each slot with its two weights, read as one number, and sums them by document."""
    # A loop that only fetches keeps many cache misses in flight, which more than halves the time.
    for i in range(len(slots)):
        slots[i] = pairs[np.uint32(slots[i])]
    for row in range(len(sums)):
        found = slots[offsets[row] * FEATURES_PER_TOKEN : offsets[row + 1] * FEATURES_PER_TOKEN]
        polarity = stars = np.int64(0)
        for i in range(len(found)):
            polarity += np.int16(found[i])
            stars += found[i] >> 16
        sums[row, POLARITY], sums[row, STARS] = polarity, stars
