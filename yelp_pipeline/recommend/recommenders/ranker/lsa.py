"""Latent semantic analysis (LSA), which turns each review into a short vector.

vector = normalise((words present * idf) @ truncated SVD of the pooled TF-IDF rows)
"""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import numpy as np
from scipy import sparse

from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.vectors import lsa_projection, normalize_rows, normalize_sparse_rows
from yelp_pipeline.text.documents import Documents

DIMENSIONS = 56
MAX_TRAINING_TEXTS = 150_000
# A restaurant or a user with fewer texts is left out of the SVD, because its pool is mostly noise.
MIN_TEXTS = {"business": 5, "user": 15}


@dataclass(frozen=True)
class LsaEncoder:
    ids: np.ndarray
    components: Annotated[np.ndarray, StoredAs("directions")]

    @classmethod
    def fit(cls, inputs: StepInputs, ids: np.ndarray, until: date) -> "LsaEncoder":
        """Fit on the texts pooled by restaurant, and also pooled by author.

        Authors add the words that tell kinds of people apart, which restaurants alone leave out.
        """
        reviews = inputs.reviews_with_text(None, until)[-MAX_TRAINING_TEXTS:]

        def pool(tf_idf: sparse.csr_array) -> sparse.csr_array:
            pools = []
            for column, min_texts in MIN_TEXTS.items():
                cells = inputs.snapshot.reviews[column].to_numpy()[reviews], np.arange(len(reviews))
                shape = cells[0].max(initial=0) + 1, len(reviews)
                owned = sparse.csr_array((np.ones(len(reviews), np.float32), cells), shape)
                pools.append(owned[owned.sum(axis=1) >= min_texts] @ tf_idf)
            return normalize_sparse_rows(sparse.vstack(pools))

        terms = _term_presence(inputs.tokens.take(reviews), ids)
        return cls(ids, lsa_projection(terms, DIMENSIONS, pool))

    def vectors(self, texts: Documents) -> np.ndarray:
        """A unit vector for each text, or zero if it has none of the words."""
        return normalize_rows(_term_presence(texts, self.ids) @ self.components)


def _term_presence(texts: Documents, ids: np.ndarray) -> sparse.csr_array:
    terms = texts.counts(ids)
    terms.data[:] = 1
    return terms
