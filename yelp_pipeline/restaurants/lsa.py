"""Content embeddings by latent semantic analysis (LSA) of review words and of categories.

embedding = normalise([normalise(log(1 + word_counts) @ W), normalise(categories @ C)])
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import lsa_projection, normalize_rows

WORD_RANK = 40
CATEGORY_RANK = 24
MAX_ROWS = 8_000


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
        """Unit vectors in which words and categories weigh the same, or zero without either."""
        halves = _log_counts(counts) @ self.words, category_rows @ self.categories
        return normalize_rows(np.hstack([normalize_rows(half) for half in halves]))


def _log_counts(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data), counts.indices, counts.indptr), counts.shape)
