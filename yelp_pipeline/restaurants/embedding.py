"""Short vectors of what restaurants serve: latent semantic analysis of words and categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

DIMENSIONS = 64
MOST_ROWS = 8_000


@dataclass
class Embedding:
    word_weights: np.ndarray
    category_weights: np.ndarray
    axes: np.ndarray
    """Words, then categories, by dimensions."""

    @classmethod
    def fit(cls, counts: sparse.csr_array, listed: sparse.csr_array) -> Self:
        from sklearn.utils.extmath import randomized_svd

        axes = np.zeros((counts.shape[1] + listed.shape[1], DIMENSIONS), np.float32)
        embedding = cls(_rarity(counts), _rarity(listed), axes)
        rows = embedding._weigh(counts[:MOST_ROWS], listed[:MOST_ROWS])
        if rows.nnz:
            _, _, found = randomized_svd(rows, DIMENSIONS, n_iter=2, random_state=0)
            axes[:, : len(found)] = found.T
        return embedding

    def vectors(self, counts: sparse.csr_array, listed: sparse.csr_array) -> np.ndarray:
        """Unit vectors, or zero for a restaurant with no telling word or category."""
        vectors = self._weigh(counts, listed) @ self.axes
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)

    def _weigh(self, counts: sparse.csr_array, listed: sparse.csr_array) -> sparse.csr_array:
        """TF-IDF, with the words and the categories weighing the same."""
        halves = _unit_rows(counts, self.word_weights), _unit_rows(listed, self.category_weights)
        return sparse.hstack(halves, "csr")


def _rarity(counts: sparse.csr_array) -> np.ndarray:
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / (holders + 1)).astype(np.float32)


def _unit_rows(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    data = np.log1p(counts.data) * weights[counts.indices]
    squares = sparse.csr_array((data * data, counts.indices, counts.indptr), counts.shape)
    lengths = np.sqrt(squares @ np.ones(counts.shape[1], np.float32))
    data /= np.maximum(lengths, 1e-12).repeat(np.diff(counts.indptr))
    return sparse.csr_array((data, counts.indices, counts.indptr), counts.shape)
