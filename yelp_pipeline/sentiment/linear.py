"""Two linear models over hashed phrases, trained together: of polarity, and of the stars.

Polarity is a logistic regression in which a phrase learns faster the better it tells the classes
apart, which is what naive-Bayes weighting does for an SVM. The stars are a least-squares fit. The
two err differently, so that their blend beats either.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from yelp_pipeline.core.resources import parallel_map
from yelp_pipeline.sentiment.phrases import UNUSED, Phrases, hash_phrases
from yelp_pipeline.text.documents import Documents

POLARITY, STARS, POLARITY_RATE, STARS_RATE = range(4)
POSITIVE_STARS = 4
EPOCHS = 2
RATES = (0.7, 0.09)
INTERCEPT_RATE = 0.01
CLASS_SMOOTHING = 1.5
LEAST_CONTRAST = 0.02
FREQUENCY_DAMPING = 0.25
TABLE_BITS = (16, 22)
# Few enough that a block's features stay in the processor's cache.
BLOCK = 500


def fit_weights(documents: Documents, stars: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A row of two weights for each slot, learned from the given rows, which hold both classes."""
    size = 1 << int(np.clip(len(documents.ids).bit_length() + 1, *TABLE_BITS))
    table = np.zeros((size, 4), np.float32)
    table[:, POLARITY_RATE], table[:, STARS_RATE] = _rates(documents, stars, rows, size)

    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(rows) for _ in range(EPOCHS)])
    paces = np.linspace(1, 0, len(order), endpoint=False)
    intercepts, done = np.array([0, stars[rows].mean()]), 0
    # The other threads hash ahead, and this one takes the steps in a fixed order.
    hashed = parallel_map(lambda block: hash_phrases(documents.take(block), size), blocks(order))
    for phrases in hashed:
        now = slice(done, done + BLOCK)
        _descend(*phrases, stars[order[now]].astype(np.float64), paces[now], table, intercepts)
        done += BLOCK
    return table[:, [POLARITY, STARS]].copy()


def _rates(
    documents: Documents, stars: np.ndarray, rows: np.ndarray, size: int
) -> Iterator[np.ndarray]:
    def count_slots(in_class: np.ndarray) -> np.ndarray:
        counts = np.zeros(size, np.int32)
        for block in blocks(np.sort(rows[in_class])):
            np.add.at(counts, hash_phrases(documents.take(block), size).slots.ravel(), np.int32(1))
        counts[UNUSED] = 0
        return counts.astype(np.float32)

    liked = stars[rows] >= POSITIVE_STARS
    negative, positive = parallel_map(count_slots, (~liked, liked))
    counts = negative + positive
    share, prior = positive.sum() / counts.sum(), 4 * CLASS_SMOOTHING
    contrast = np.log((positive / share + prior) / (negative / (1 - share) + prior))
    damping = (counts + 1) ** -FREQUENCY_DAMPING
    damping[UNUSED] = 0
    for rate, shape in zip(RATES, ((contrast**2 + LEAST_CONTRAST) * damping, damping), strict=True):
        yield shape * (rate / np.average(shape, weights=counts))


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))


def margins(phrases: Phrases, weights: np.ndarray) -> np.ndarray:
    """Both models' outputs for each document, from whole-number weights and without intercepts."""
    sums = np.empty((len(phrases.offsets) - 1, 2))
    _add_up(*phrases, weights, sums)
    return sums * length_scale(np.diff(phrases.offsets))[:, None]


def length_scale(lengths: np.ndarray) -> np.ndarray:
    """Evidence grows with the root of a text's length."""
    return 1 / np.sqrt(lengths + 2)


@njit(cache=True, nogil=True)
def _add_up(slots: np.ndarray, offsets: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(sums)):
        polarity = stars = 0
        for slot in slots[offsets[row] : offsets[row + 1]].ravel():
            polarity += weights[slot, POLARITY]
            stars += weights[slot, STARS]
        sums[row, POLARITY], sums[row, STARS] = polarity, stars


@njit(cache=True, nogil=True)
def _descend(
    slots: np.ndarray,
    offsets: np.ndarray,
    stars: np.ndarray,
    paces: np.ndarray,
    table: np.ndarray,
    intercepts: np.ndarray,
) -> None:
    """Take one gradient step for each document."""
    for row in range(len(stars)):
        found = slots[offsets[row] : offsets[row + 1]].ravel()
        scale = 1 / np.sqrt(offsets[row + 1] - offsets[row] + 2)
        polarity = estimate = np.float32(0)
        for slot in found:
            polarity += table[slot, POLARITY]
            estimate += table[slot, STARS]
        probability = 1 / (1 + np.exp(-polarity * scale - intercepts[POLARITY]))
        polarity_step = paces[row] * ((stars[row] >= POSITIVE_STARS) - probability)
        stars_step = paces[row] * (stars[row] - estimate * scale - intercepts[STARS])
        intercepts[POLARITY] += INTERCEPT_RATE * polarity_step
        intercepts[STARS] += INTERCEPT_RATE * stars_step
        for slot in found:
            table[slot, POLARITY] += np.float32(polarity_step * scale) * table[slot, POLARITY_RATE]
            table[slot, STARS] += np.float32(stars_step * scale) * table[slot, STARS_RATE]
