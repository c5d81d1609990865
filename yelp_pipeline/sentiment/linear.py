"""Four linear models over hashed n-grams: margin = sum of weights / sqrt(tokens + 2).

Two are trained by stochastic gradient descent (SGD): a least-squares fit of the stars, and a
logistic regression whose per-feature learning rate grows with the naive Bayes log-count ratio, as
in NBSVM. The other two are naive Bayes itself, plain and with frequent features down-weighted.
"""

import numpy as np

from yelp_pipeline.core.arrays import Arrays
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.sentiment.features import FEATURES_PER_TOKEN, UNUSED, hash_features
from yelp_pipeline.settings.hyperparameters import SentimentSettings
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.text.documents import Documents

TABLE_BITS = (16, 23)
STARS_LEARNING_RATE, INTERCEPT_LEARNING_RATE = 0.13, 0.01
SMOOTHING, MIN_SQUARED_RATIO, FREQUENCY_EXPONENT = 6, 0.02, 0.25
# A repetitive text makes an SGD step overshoot, and unclipped errors would then diverge.
ERROR_CLIP = 2.0
# The number of documents whose features fit in the processor's cache.
BLOCK_SIZE = 250

# While training, a slot's weights and learning rates share one row, and so one cache miss.
POLARITY, STARS, POLARITY_RATE, STARS_RATE = range(4)


def fit_models(
    documents: Documents, stars: np.ndarray, rows: np.ndarray, settings: SentimentSettings
) -> np.ndarray:
    """A column of weights for each model. The training rows must hold both classes."""
    size = 1 << int(np.clip(len(documents.ids).bit_length() + 1, *TABLE_BITS))
    counts, log_ratio = _naive_bayes(documents, rows, stars[rows] >= LIKED_STARS, size)
    frequency_weight = (counts + 1) ** -FREQUENCY_EXPONENT
    frequency_weight[UNUSED] = 0

    def scaled(rates: np.ndarray, mean_rate: float) -> np.ndarray:
        return rates * (mean_rate / np.average(rates, weights=counts))

    table = np.zeros((size, 4), np.float32)
    importance = log_ratio**2 + MIN_SQUARED_RATIO
    table[:, POLARITY_RATE] = scaled(importance * frequency_weight, settings.learning_rate)
    table[:, STARS_RATE] = scaled(frequency_weight, STARS_LEARNING_RATE)
    _train(table, documents, stars, rows, settings.epochs)
    # The learning rates are no longer needed, so their columns take the naive Bayes weights.
    table[:, POLARITY_RATE], table[:, STARS_RATE] = log_ratio, log_ratio * frequency_weight
    return table


def _naive_bayes(documents: Documents, rows: np.ndarray, liked: np.ndarray, size: int) -> Arrays:
    """Each slot's count, and its smoothed log-count ratio of positive to negative reviews."""

    def count_slots(in_class: np.ndarray) -> np.ndarray:
        counts = np.zeros(size, np.int32)
        for block in chunked(np.sort(rows[in_class]), BLOCK_SIZE):
            _count(hash_features(documents.take(block), size)[0].ravel(), counts)
        counts[UNUSED] = 0
        return counts.astype(np.float32)

    negative, positive = parallel_map(count_slots, (~liked, liked))
    counts = negative + positive
    share = positive.sum() / counts.sum()
    return counts, np.log((positive / share + SMOOTHING) / (negative / (1 - share) + SMOOTHING))


def _train(
    table: np.ndarray, documents: Documents, stars: np.ndarray, rows: np.ndarray, epochs: int
) -> None:
    """Stochastic gradient descent in a fixed order, while the other threads hash ahead."""

    def hash_block(block: np.ndarray) -> Arrays:
        return hash_features(documents.take(block), len(table))

    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(rows) for _ in range(epochs)])
    labels = stars[order].astype(np.float64)
    schedule = np.linspace(1, 0, len(order), endpoint=False)
    model = table, np.array([0, labels.mean()])
    hashed = parallel_map(hash_block, chunked(order, BLOCK_SIZE))
    blocks = zip(hashed, chunked(labels, BLOCK_SIZE), chunked(schedule, BLOCK_SIZE), strict=True)
    for (slots, offsets), block, rates in blocks:
        _sgd_steps((slots.ravel(), offsets), (block, block >= LIKED_STARS), rates, model)


@kernel(nogil=True)
def _count(slots: np.ndarray, counts: np.ndarray) -> None:
    for slot in slots:
        counts[slot] += 1


@kernel(nogil=True)
def _sgd_steps(hashed: Arrays, labels: Arrays, schedule: np.ndarray, model: Arrays) -> None:
    """Take one step for each document."""
    (slots, offsets), (stars, liked), (table, intercepts) = hashed, labels, model
    for row in range(len(stars)):
        found = slots[offsets[row] * FEATURES_PER_TOKEN : offsets[row + 1] * FEATURES_PER_TOKEN]
        scale = 1 / np.sqrt(offsets[row + 1] - offsets[row] + 2)
        polarity = estimate = np.float32(0)
        for i in range(len(found)):
            polarity += table[found[i], POLARITY]
            estimate += table[found[i], STARS]
        probability = 1 / (1 + np.exp(-polarity * scale - intercepts[POLARITY]))
        polarity_step = schedule[row] * (liked[row] - probability)
        error = stars[row] - estimate * scale - intercepts[STARS]
        stars_step = schedule[row] * min(max(error, -ERROR_CLIP), ERROR_CLIP)
        intercepts[POLARITY] += INTERCEPT_LEARNING_RATE * polarity_step
        intercepts[STARS] += INTERCEPT_LEARNING_RATE * stars_step
        for i in range(len(found)):
            slot = found[i]
            table[slot, POLARITY] += np.float32(polarity_step * scale) * table[slot, POLARITY_RATE]
            table[slot, STARS] += np.float32(stars_step * scale) * table[slot, STARS_RATE]
