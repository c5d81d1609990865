"""Linear models over hashed phrases, which err differently, so that their blend beats each.

Polarity is a logistic regression in which a phrase learns faster the better it tells the classes
apart, which is what naive-Bayes weighting does for an SVM. The stars are a least-squares fit. Naive
Bayes itself, plain and leaning on rare phrases, speaks for those that the other two hardly saw.
"""

from collections.abc import Iterator

import numpy as np
from numba import njit

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.sentiment.phrases import KINDS, UNUSED, Phrases, hash_phrases
from yelp_pipeline.text.documents import Documents

TABLE_BITS = (16, 23)
EPOCHS = 2
POLARITY_PACE, STARS_PACE, INTERCEPT_PACE = 0.7, 0.13, 0.01
SMOOTHING, LEAST_CONTRAST, FREQUENCY_DAMPING = 6, 0.02, 0.25
# A text that repeats itself overshoots, and unbounded errors would then grow without end.
LARGEST_ERROR = 2.0
# Few enough that a block's features stay in the processor's cache.
BLOCK = 250

# While training, a slot's weights and learning rates share one row, and so one cache miss.
POLARITY, STARS, POLARITY_RATE, STARS_RATE = range(4)
FEATURES_PER_TOKEN = len(KINDS)


def fit_models(documents: Documents, stars: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A column of slot weights for each model, learned from rows that hold both classes."""
    size = 1 << int(np.clip(len(documents.ids).bit_length() + 1, *TABLE_BITS))
    counts, contrast = _naive_bayes(documents, rows, stars[rows] >= LIKED, size)
    damping = (counts + 1) ** -FREQUENCY_DAMPING
    damping[UNUSED] = 0

    def scaled(rates: np.ndarray, pace: float) -> np.ndarray:
        return rates * (pace / np.average(rates, weights=counts))

    table = np.zeros((size, 4), np.float32)
    table[:, POLARITY_RATE] = scaled((contrast**2 + LEAST_CONTRAST) * damping, POLARITY_PACE)
    table[:, STARS_RATE] = scaled(damping, STARS_PACE)
    _train(table, documents, stars, rows)
    # The rates have done their work, so their columns take the two forms of naive Bayes.
    table[:, POLARITY_RATE], table[:, STARS_RATE] = contrast, contrast * damping
    return table


def _naive_bayes(
    documents: Documents, rows: np.ndarray, liked: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """How often each slot is used, and the log of how much likelier in a positive review."""

    def count_slots(in_class: np.ndarray) -> np.ndarray:
        counts = np.zeros(size, np.int32)
        for block in blocks(np.sort(rows[in_class])):
            _count(hash_phrases(documents.take(block), size).slots.ravel(), counts)
        counts[UNUSED] = 0
        return counts.astype(np.float32)

    negative, positive = parallel_map(count_slots, (~liked, liked))
    counts = negative + positive
    share = positive.sum() / counts.sum()
    return counts, np.log((positive / share + SMOOTHING) / (negative / (1 - share) + SMOOTHING))


def _train(table: np.ndarray, documents: Documents, stars: np.ndarray, rows: np.ndarray) -> None:
    """Stochastic gradient descent in a fixed order, while the other threads hash ahead."""

    def hash_block(block: np.ndarray) -> Phrases:
        return hash_phrases(documents.take(block), len(table))

    random = np.random.default_rng(0)
    order = np.concatenate([random.permutation(rows) for _ in range(EPOCHS)])
    labels, paces = stars[order].astype(np.float64), np.linspace(1, 0, len(order), endpoint=False)
    intercepts, hashed = np.array([0, labels.mean()]), parallel_map(hash_block, blocks(order))
    lessons = zip(blocks(labels), blocks(labels >= LIKED), blocks(paces), strict=True)
    for (slots, offsets), lesson in zip(hashed, lessons, strict=True):
        _descend(slots.ravel(), offsets, *lesson, table, intercepts)


def blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    return (rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK))


@njit(cache=True, nogil=True)
def _count(slots: np.ndarray, counts: np.ndarray) -> None:
    for slot in slots:
        counts[slot] += 1


@njit(cache=True, nogil=True)
def _descend(
    slots: np.ndarray,
    offsets: np.ndarray,
    stars: np.ndarray,
    liked: np.ndarray,
    paces: np.ndarray,
    table: np.ndarray,
    intercepts: np.ndarray,
) -> None:
    """Take one step for each document."""
    for row in range(len(stars)):
        found = slots[offsets[row] * FEATURES_PER_TOKEN : offsets[row + 1] * FEATURES_PER_TOKEN]
        scale = 1 / np.sqrt(offsets[row + 1] - offsets[row] + 2)
        polarity = estimate = np.float32(0)
        for at in range(len(found)):
            polarity += table[found[at], POLARITY]
            estimate += table[found[at], STARS]
        probability = 1 / (1 + np.exp(-polarity * scale - intercepts[POLARITY]))
        polarity_step = paces[row] * (liked[row] - probability)
        error = stars[row] - estimate * scale - intercepts[STARS]
        stars_step = paces[row] * min(max(error, -LARGEST_ERROR), LARGEST_ERROR)
        intercepts[POLARITY] += INTERCEPT_PACE * polarity_step
        intercepts[STARS] += INTERCEPT_PACE * stars_step
        for at in range(len(found)):
            slot = found[at]
            table[slot, POLARITY] += np.float32(polarity_step * scale) * table[slot, POLARITY_RATE]
            table[slot, STARS] += np.float32(stars_step * scale) * table[slot, STARS_RATE]
