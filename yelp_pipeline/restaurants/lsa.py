"""Content embeddings by latent semantic analysis (LSA) of review words and of categories.

embedding = normalise([normalise(log(1 + counts) @ words), normalise(listed @ categories)])
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import normalize_rows, truncated_svd

WORD_DIMENSIONS = 40
CATEGORY_DIMENSIONS = 24
MAX_ROWS = 8_000


@dataclass
class LsaModel:
    """Projections from word counts and from categories, with the IDF weights folded in."""

    words: np.ndarray
    categories: np.ndarray

    @classmethod
    def fit(cls, counts: csr_array, category_rows: csr_array) -> Self:
        return cls(
            _projection(counts, WORD_DIMENSIONS), _projection(category_rows, CATEGORY_DIMENSIONS)
        )

    def vectors(self, counts: csr_array, category_rows: csr_array) -> np.ndarray:
        """Unit vectors in which words and categories weigh the same, or zero without either."""
        halves = (
            normalize_rows(_log_counts(counts) @ self.words),
            normalize_rows(category_rows @ self.categories),
        )
        return normalize_rows(np.hstack(halves))


def _projection(counts: csr_array, dimensions: int) -> np.ndarray:
    """The main axes of the TF-IDF rows, with the IDF folded in."""
    from sklearn.preprocessing import normalize

    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = np.log((counts.shape[0] + 1) / (document_frequencies + 1)).astype(np.float32)
    rows = _log_counts(counts[:MAX_ROWS])
    rows.data *= idf[rows.indices]
    # scikit-learn refuses a matrix without columns.
    return truncated_svd(normalize(rows) if rows.nnz else rows, dimensions) * idf[:, None]


def _log_counts(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data), counts.indices, counts.indptr), counts.shape)
