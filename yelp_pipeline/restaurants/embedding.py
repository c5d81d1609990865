"""Short vectors of what restaurants serve: latent semantic analysis of words and categories."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import main_axes, unit

WORD_DIMENSIONS = 40
CATEGORY_DIMENSIONS = 24
MOST_ROWS = 8_000


@dataclass
class Embedding:
    """Each word's and each category's direction, longer for the rarer."""

    words: np.ndarray
    categories: np.ndarray

    @classmethod
    def fit(cls, counts: csr_array, listed: csr_array) -> Self:
        return cls(_directions(counts, WORD_DIMENSIONS), _directions(listed, CATEGORY_DIMENSIONS))

    def vectors(self, counts: csr_array, listed: csr_array) -> np.ndarray:
        """Unit vectors in which words and categories weigh the same, or zero without either."""
        halves = unit(_damped(counts) @ self.words), unit(listed @ self.categories)
        return unit(np.hstack(halves))


def _directions(counts: csr_array, dimensions: int) -> np.ndarray:
    """The main axes of the TF-IDF rows, with the IDF folded in."""
    from sklearn.preprocessing import normalize

    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = np.log((counts.shape[0] + 1) / (holders + 1)).astype(np.float32)
    rows = _damped(counts[:MOST_ROWS])
    rows.data *= rarity[rows.indices]
    # scikit-learn refuses a matrix without columns.
    return main_axes(normalize(rows) if rows.nnz else rows, dimensions) * rarity[:, None]


def _damped(counts: csr_array) -> csr_array:
    return csr_array((np.log1p(counts.data), counts.indices, counts.indptr), counts.shape)
