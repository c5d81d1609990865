"""LDA topics: what a trained model holds, and inference for many documents at once."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.special import digamma

MOST_ITERATIONS = 30
# Inference stops when less than this share of a document's words changes topic.
SETTLED = 0.005


@dataclass
class Topics:
    strengths: np.ndarray
    """Topics by words: the Dirichlet parameters of each topic, which gensim calls lambda."""

    def __len__(self) -> int:
        return len(self.strengths)

    @property
    def probabilities(self) -> np.ndarray:
        return self.strengths / self.strengths.sum(axis=1, keepdims=True)

    def shares(self, counts: csr_array) -> np.ndarray:
        """Each document's mixture of topics. One without words has them all alike."""
        totals = self.strengths.sum(axis=1, keepdims=True)
        gamma, _ = infer(counts, np.exp(digamma(self.strengths) - digamma(totals)))
        return gamma / gamma.sum(axis=1, keepdims=True)

    def divergences(self) -> np.ndarray:
        """The KL divergence of each topic's words from each other topic's."""
        probabilities = self.probabilities.astype(float)
        cross = probabilities @ np.log(probabilities).T
        return np.diag(cross)[:, None] - cross

    def mean_divergence(self) -> float:
        return float(self.divergences().sum() / max(1, len(self) * (len(self) - 1)))


def infer(counts: csr_array, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variational E step, as gensim's `inference` but compiled and with no random start.

    `weights` is exp(E[log beta]). The results are gamma and the expected topic-word counts.
    """
    by_word = np.ascontiguousarray(weights.T, np.float32)
    gamma, expected = np.empty((counts.shape[0], len(weights)), np.float32), np.zeros_like(by_word)
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int32)
    _infer(starts, words, counts.data.astype(np.float32), by_word, gamma, expected)
    return gamma, expected.T


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _infer(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    by_word: np.ndarray,
    gamma: np.ndarray,
    expected: np.ndarray,
) -> None:
    word_count, topic_count = by_word.shape
    # A document's weights are copied out topic by topic, so that the inner loops vectorise.
    local = np.empty((topic_count, word_count), np.float32)
    ratio, theta = np.empty(word_count, np.float32), np.empty(topic_count, np.float32)
    for row in range(len(gamma)):
        first, size = starts[row], starts[row + 1] - starts[row]
        own, length = counts[first : first + size], 0.0
        for at in range(size):
            length += own[at]
            for topic in range(topic_count):
                local[topic, at] = by_word[words[first + at], topic]
        for topic in range(topic_count):
            gamma[row, topic] = (1 + length) / topic_count
        for _ in range(MOST_ITERATIONS):
            for at in range(size):
                ratio[at] = 1e-30
            for topic in range(topic_count):
                share = theta[topic] = _exp_digamma(gamma[row, topic])
                for at in range(size):
                    ratio[at] += share * local[topic, at]
            for at in range(size):
                ratio[at] = own[at] / ratio[at]
            moved = 0.0
            for topic in range(topic_count):
                total = np.float32(0)
                for at in range(size):
                    total += ratio[at] * local[topic, at]
                updated = 1 / topic_count + theta[topic] * total
                moved += abs(updated - gamma[row, topic])
                gamma[row, topic] = updated
            if moved <= SETTLED * length:
                break
        for at in range(size):
            for topic in range(topic_count):
                expected[words[first + at], topic] += theta[topic] * ratio[at] * local[topic, at]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _exp_digamma(x: float) -> float:
    """By the recurrence and the asymptotic series, to five digits."""
    shifted = x + 2.5
    return (shifted + 1 / (24 * shifted)) * math.exp(-1 / x - 1 / (x + 1) - 1 / (x + 2))
