"""From documents to a calibrated probability and an estimate of the stars."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from yelp_pipeline.learning.probabilities import calibrate, held_out_size
from yelp_pipeline.sentiment import linear
from yelp_pipeline.sentiment.phrases import hash_phrases
from yelp_pipeline.text.documents import Documents, frozen

LEAST_PER_CLASS = 25


@dataclass
class Reader:
    weights: np.ndarray
    """As int16: half the memory traffic, and sums that are exact in any order."""
    to_odds: np.ndarray
    """From the two margins and 1 to the log-odds of a positive review."""
    to_stars: np.ndarray
    """From the two margins, 1 and the probability to the stars."""
    prior: np.ndarray
    """The probability and the stars of an empty text."""

    @classmethod
    def constant(cls, stars: np.ndarray) -> Self:
        """Answers every text with the average of these stars."""
        share, mean = (np.sum(stars >= linear.POSITIVE_STARS) + 1) / (len(stars) + 2), stars.mean()
        to_odds, to_stars = np.array([0, 0, np.log(share / (1 - share))]), np.array([0, 0, mean, 0])
        return cls(np.zeros((2, 2), np.int16), to_odds, to_stars, np.array([share, mean]))

    @classmethod
    def fit(cls, documents: Documents, stars: np.ndarray) -> Self:
        """Constant if there are too few texts, or if they say nothing of the held-out stars."""
        constant, positive = cls.constant(stars), stars >= linear.POSITIVE_STARS
        if np.bincount(positive, minlength=2).min() < LEAST_PER_CLASS:
            return constant
        shuffled = np.random.default_rng(0).permutation(len(stars))
        held_out, learned = np.split(shuffled, [held_out_size(len(stars))])

        exact = linear.fit_weights(documents, stars, learned)
        unit = np.abs(exact).max() / np.iinfo(np.int16).max
        weights = np.rint(exact / unit).astype(np.int16)
        margins = _margins(documents.take(held_out), weights)
        to_odds = calibrate(margins[:, :2], positive[held_out])
        if to_odds is None:
            return constant
        inputs = np.column_stack([margins, expit(margins @ to_odds)])
        return cls(weights, to_odds, np.linalg.lstsq(inputs, stars[held_out])[0], constant.prior)

    def read(self, documents: Documents) -> np.ndarray:
        """A row for each document: the probability of 4 or 5 stars, and the stars."""
        margins = _margins(documents, self.weights)
        # Unlike a matrix product, these sums give a text the same bits in any batch.
        probability = expit((margins * self.to_odds).sum(axis=1))
        stars = (np.column_stack([margins, probability]) * self.to_stars).sum(axis=1)
        answers = np.column_stack([probability, stars.clip(1, 5)])
        return np.where(documents.lengths[:, None] > 0, answers, self.prior)

    def contributions(self, documents: Documents) -> np.ndarray:
        """What each token's features add to the log-odds of its document."""
        slots = hash_phrases(documents, len(self.weights)).slots
        scales = np.repeat(linear.length_scale(documents.lengths), documents.lengths)
        return self.weights[slots] @ self.to_odds[:2] * scales[:, None]

    def save(self, folder: Path) -> None:
        np.save(folder / "weights.npy", self.weights)
        np.savez(
            folder / "blend.npz", to_odds=self.to_odds, to_stars=self.to_stars, prior=self.prior
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        with np.load(folder / "blend.npz") as blend:
            return cls(np.load(folder / "weights.npy", "r"), **blend)


def _margins(documents: Documents, weights: np.ndarray) -> np.ndarray:
    """The two margins, and a column of ones."""
    margins = np.ones((len(documents), 3))
    for rows in linear.blocks(np.arange(len(documents))):
        phrases = hash_phrases(documents.take(rows), len(weights))
        margins[rows, :2] = linear.margins(phrases, frozen(weights))
    return margins
