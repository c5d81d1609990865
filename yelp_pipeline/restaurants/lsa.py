"""Content embeddings by latent semantic analysis (LSA) of review words and of categories.

embedding = scale([normalise(log(1 + word_counts) @ W), scale(categories @ C, 0.3)], 1)
scale(x, floor) = x / max(|x|, floor)
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import lsa_projection, normalize_rows

WORD_RANK = 40
CATEGORY_RANK = 24
MAX_ROWS = 8_000
# The SVD leaves a rare category a short vector whose direction is noise, so it must stay short.
CATEGORY_NORM_FLOOR = 0.3


@dataclass
class LsaModel:
    """The projections W and C, with the IDF weights folded in."""

    words: np.ndarray
    categories: np.ndarray

    @classmethod
    def fit(cls, counts: csr_array, category_rows: csr_array) -> Self:
        def projection(rows: csr_array, rank: int) -> np.ndarray:
            return lsa_projection(_log_counts(rows), rank, lambda tf_idf: tf_idf[:MAX_ROWS])

        return cls(projection(counts, WORD_RANK), projection(category_rows, CATEGORY_RANK))

    def vectors(self, counts: csr_array, category_rows: csr_array) -> np.ndarray:
        """Words and categories weigh the same. Only rare categories and no words give norm < 1."""
        words = normalize_rows(_log_counts(counts) @ self.words)
        categories = _scale(category_rows @ self.categories, CATEGORY_NORM_FLOOR)
        return _scale(np.hstack([words, categories]), 1)


def _scale(vectors: np.ndarray, floor: float) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), floor)


def _log_counts(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data), counts.indices, counts.indptr), counts.shape)
