"""From documents to a calibrated probability and an estimate of the stars."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from scipy import sparse
from scipy.special import expit, logit

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.learning.probabilities import LEAST_PER_CLASS, calibrate, hold_out
from yelp_pipeline.sentiment.linear import FEATURES_PER_TOKEN, POLARITY, STARS, blocks, fit_models
from yelp_pipeline.sentiment.phrases import hash_phrases
from yelp_pipeline.text.documents import Documents

# Past these log-odds more praise says little, since some people praise and still give 3 stars.
CONVINCING = 4


@dataclass
class Reader:
    weights: np.ndarray
    """Each slot's polarity and stars, as int16: half the memory, and sums that are exact."""
    to_odds: np.ndarray
    """Slope and intercept, from the polarity margin to log-odds."""
    to_calibrated: np.ndarray
    """Slope and intercept, from those log-odds, tempered, to calibrated ones."""
    to_stars: np.ndarray
    """From the two margins, the probability and 1 to the stars."""
    prior: np.ndarray
    """The probability and the stars of an empty text."""

    @classmethod
    def constant(cls, stars: np.ndarray) -> Self:
        """Answers every text with the averages of these stars."""
        share, mean = (np.sum(stars >= LIKED) + 1) / (len(stars) + 2), stars.mean()
        scales = np.zeros(2), np.array([0, logit(share)]), np.array([0, 0, 0, mean])
        return cls(np.zeros((2, 2), np.int16), *scales, np.array([share, mean]))

    @classmethod
    def fit(cls, documents: Documents, stars: np.ndarray, in_scope: np.ndarray) -> Self:
        """Constant if there are too few texts, or if they say nothing of held-out stars."""
        constant, positive = cls.constant(stars), stars >= LIKED
        learned, held_out = hold_out(in_scope)
        if np.bincount(positive[learned], minlength=2).min() < LEAST_PER_CLASS:
            return constant
        models, texts = fit_models(documents, stars, learned), documents.take(held_out)

        margins = _model_margins(texts, models)
        if (blend := calibrate(margins, positive[held_out])) is None:
            return constant
        # The blend is linear, so the models fold into one weight per slot for each answer.
        to_stars = _regress(margins, stars[held_out])
        folded = models @ np.column_stack([blend, to_stars])[:-1].astype(np.float32)
        units = np.array([np.abs(column).max() for column in folded.T]) / np.iinfo(np.int16).max
        weights = np.rint(folded / units).astype(np.int16)

        margins, to_odds = _margins(texts, weights), np.array([units[POLARITY], blend[-1]])
        tempered = _tempered(margins, to_odds)
        if (to_calibrated := calibrate(tempered[:, None], positive[held_out])) is None:
            return constant
        inputs = np.column_stack([margins, expit(np.polyval(to_calibrated, tempered))])
        to_stars = _regress(inputs, stars[held_out])
        return cls(weights, to_odds, to_calibrated, to_stars, constant.prior)

    def read(self, documents: Documents) -> np.ndarray:
        """A row for each document: the probability of 4 or 5 stars, and the stars."""
        margins = _margins(documents, self.weights)
        probability = expit(np.polyval(self.to_calibrated, _tempered(margins, self.to_odds)))
        # Unlike a matrix product, this sum gives a text the same bits in any batch.
        inputs = np.column_stack([margins, probability, np.ones(len(margins))])
        answers = np.column_stack([probability, (inputs * self.to_stars).sum(axis=1).clip(1, 5)])
        return np.where(documents.lengths[:, None] > 0, answers, self.prior)

    def contributions(self, documents: Documents) -> np.ndarray:
        """What each token's features add to its document's log-odds, before they are tempered."""
        slots = hash_phrases(documents, len(self.weights)).slots
        scales = np.repeat(_length_scales(documents), documents.lengths, axis=0)
        return self.weights[slots, POLARITY] * self.to_odds[0] * scales


def _tempered(margins: np.ndarray, to_odds: np.ndarray) -> np.ndarray:
    return np.arcsinh(np.polyval(to_odds, margins[:, POLARITY]) / CONVINCING)


def _regress(inputs: np.ndarray, stars: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.column_stack([inputs, np.ones(len(inputs))]), stars)[0]


def _length_scales(documents: Documents) -> np.ndarray:
    """Evidence grows with the root of a text's length."""
    return 1 / np.sqrt(documents.lengths[:, None] + 2)


def _model_margins(documents: Documents, models: np.ndarray) -> np.ndarray:
    slots, offsets = hash_phrases(documents, len(models))
    entries = np.ones(slots.size, np.float32), slots.ravel(), offsets * FEATURES_PER_TOKEN
    features = sparse.csr_array(entries, (len(documents), len(models)))
    return features @ models * _length_scales(documents)


def _margins(documents: Documents, weights: np.ndarray) -> np.ndarray:
    sums, pairs = [np.empty((0, 2))], frozen(weights).view(np.int32).ravel()
    for block in blocks(np.arange(len(documents))):
        slots, offsets = hash_phrases(documents.take(block), len(weights))
        sums.append(np.empty((len(block), 2)))
        _add_up(slots.ravel().view(np.int32), offsets, pairs, sums[-1])
    return np.concatenate(sums) * _length_scales(documents)


@njit(cache=True, nogil=True)
def _add_up(slots: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, sums: np.ndarray) -> None:
    """Overwrites each slot with its two weights, read as one number, and sums them by document."""
    # A loop that only fetches keeps many cache misses in flight, which more than halves the time.
    for at in range(len(slots)):
        slots[at] = pairs[np.uint32(slots[at])]
    for row in range(len(sums)):
        found = slots[offsets[row] * FEATURES_PER_TOKEN : offsets[row + 1] * FEATURES_PER_TOKEN]
        polarity = stars = np.int64(0)
        for at in range(len(found)):
            polarity += np.int16(found[at])
            stars += found[at] >> 16
        sums[row, POLARITY], sums[row, STARS] = polarity, stars
