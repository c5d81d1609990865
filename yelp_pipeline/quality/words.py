"""What a review's words say of its votes, beyond what the trees already know."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from yelp_pipeline.quality.features import MARK_IDS
from yelp_pipeline.text.documents import Documents

SAMPLED_TOKENS = 4_000_000
LEAST_OCCURRENCES = 10
PENALTY = 30
ITERATIONS = 12


@dataclass
class Words:
    """A ridge regression on the roots of the words' shares of a text."""

    vocabulary: np.ndarray
    """It begins with the marks, so that one pass over the tokens also counts those."""
    weights: np.ndarray

    @classmethod
    def fit(cls, documents: Documents, residuals: np.ndarray) -> Self:
        from scipy.sparse.linalg import lsqr

        sample = documents.ids[:: len(documents.ids) // SAMPLED_TOKENS + 1]
        ids, counts = np.unique(sample, return_counts=True)
        vocabulary = np.append(MARK_IDS, np.setdiff1d(ids[counts >= LEAST_OCCURRENCES], MARK_IDS))
        shares = _root_shares(documents.counts(vocabulary), documents.lengths)
        weights = lsqr(shares, residuals.astype(np.float32), PENALTY**0.5, iter_lim=ITERATIONS)[0]
        return cls(vocabulary, weights.astype(np.float32))

    def read(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Each document's counts of the marks, and the score of its words."""
        counts = documents.counts(self.vocabulary)
        marks = counts[:, : len(MARK_IDS)].toarray()
        return marks, _root_shares(counts, documents.lengths) @ self.weights


def _root_shares(counts: sparse.csr_array, lengths: np.ndarray) -> sparse.csr_array:
    shares = np.repeat((lengths + 10).astype(np.float32), np.diff(counts.indptr))
    np.sqrt(np.divide(counts.data, shares, out=shares), out=shares)
    return sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)
