"""Latent Dirichlet allocation (LDA): the fitted topics, and batched variational inference.

P(word | document) = sum over topics of P(topic | document) * P(word | topic)
"""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from yelp_pipeline.core.arrays import Arrays
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.learning.arrays import StoredAs

MAX_ITERATIONS = 30
# Inference stops when less than this share of a document's words changes topic.
TOLERANCE = 0.005


@dataclass
class TopicModel:
    topic_word: Annotated[np.ndarray, StoredAs("strengths")]
    """Topics by words: the Dirichlet parameters of each topic, which gensim calls lambda."""

    def __len__(self) -> int:
        return len(self.topic_word)

    @property
    def probabilities(self) -> np.ndarray:
        return self.topic_word / self.topic_word.sum(axis=1, keepdims=True)

    def transform(self, counts: csr_array) -> np.ndarray:
        """Each document's topic proportions, which are uniform if it has no words."""
        totals = self.topic_word.sum(axis=1, keepdims=True)
        gamma, _ = infer(counts, np.exp(digamma(self.topic_word) - digamma(totals)))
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
    indptr, words = counts.indptr.astype(np.int64), counts.indices.astype(np.int32)
    _infer((indptr, words, counts.data.astype(np.float32)), by_word, gamma, expected)
    return gamma, expected.T


@kernel(nogil=True, fastmath=True, error_model="numpy")
def _infer(csr: Arrays, by_word: np.ndarray, gamma: np.ndarray, expected: np.ndarray) -> None:
    indptr, words, counts = csr
    word_count, topic_count = by_word.shape
    # A document's weights are copied out topic by topic, so that the inner loops vectorise.
    local = np.empty((topic_count, word_count), np.float32)
    ratio, theta = np.empty(word_count, np.float32), np.empty(topic_count, np.float32)
    for row in range(len(gamma)):
        first, size = indptr[row], indptr[row + 1] - indptr[row]
        own, length = counts[first : first + size], 0.0
        for i in range(size):
            length += own[i]
            for topic in range(topic_count):
                local[topic, i] = by_word[words[first + i], topic]
        for topic in range(topic_count):
            gamma[row, topic] = (1 + length) / topic_count
        for _ in range(MAX_ITERATIONS):
            for i in range(size):
                ratio[i] = 1e-30
            for topic in range(topic_count):
                share = theta[topic] = _exp_digamma(gamma[row, topic])
                for i in range(size):
                    ratio[i] += share * local[topic, i]
            for i in range(size):
                ratio[i] = own[i] / ratio[i]
            moved = 0.0
            for topic in range(topic_count):
                total = np.float32(0)
                for i in range(size):
                    total += ratio[i] * local[topic, i]
                updated = 1 / topic_count + theta[topic] * total
                moved += abs(updated - gamma[row, topic])
                gamma[row, topic] = updated
            if moved <= TOLERANCE * length:
                break
        for i in range(size):
            for topic in range(topic_count):
                expected[words[first + i], topic] += theta[topic] * ratio[i] * local[topic, i]


@kernel(nogil=True, fastmath=True, error_model="numpy", inline="always")
def _exp_digamma(x: float) -> float:
    """Approximates exp(digamma(x)) to five digits, by its recurrence and asymptotic series."""
    shifted = x + 2.5
    return (shifted + 1 / (24 * shifted)) * math.exp(-1 / x - 1 / (x + 1) - 1 / (x + 2))
