"""Latent semantic analysis (LSA), which turns each review into a short vector.

vector = normalise((words present * idf) @ truncated SVD of the pooled TF-IDF rows)
"""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import numpy as np
from scipy import sparse

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.vectors import normalize_rows, truncated_svd
from yelp_pipeline.recommend.recommenders.ranker.arrays import EPSILON
from yelp_pipeline.text.tokens import Tokens

DIMENSIONS = 56
MAX_TRAINING_TEXTS = 150_000
BATCH_SIZE = 20_000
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
        snapshot, tokens = inputs.snapshot, inputs.tokens
        reviews = snapshot.in_scope_between(None, until)
        reviews = reviews[tokens.has_text[reviews]][-MAX_TRAINING_TEXTS:]
        terms = _term_presence(tokens, reviews, ids)
        idf = np.log((len(reviews) + 1) / (terms.sum(axis=0) + 1)).astype(np.float32)
        terms.data = idf[terms.indices]
        terms, pools = _unit_rows(terms), []
        for column, min_texts in MIN_TEXTS.items():
            cells = snapshot.reviews[column].to_numpy()[reviews], np.arange(len(reviews))
            shape = cells[0].max(initial=0) + 1, len(reviews)
            owned = sparse.csr_array((np.ones(len(reviews), np.float32), cells), shape)
            pools.append(_unit_rows(owned[owned.sum(axis=1) >= min_texts] @ terms))
        return cls(ids, truncated_svd(sparse.vstack(pools), DIMENSIONS) * idf[:, None])

    def vectors(self, tokens: Tokens, reviews: np.ndarray) -> np.ndarray:
        """A unit vector for each review, or zero if it has none of the words."""
        vectors = np.empty((len(reviews), self.components.shape[1]), np.float32)

        def embed(start: int) -> None:
            rows = slice(start, start + BATCH_SIZE)
            vectors[rows] = normalize_rows(
                _term_presence(tokens, reviews[rows], self.ids) @ self.components
            )

        list(parallel_map(embed, range(0, len(reviews), BATCH_SIZE)))
        return vectors


def _term_presence(tokens: Tokens, reviews: np.ndarray, ids: np.ndarray) -> sparse.csr_array:
    terms = tokens.take(reviews).counts(ids)
    terms.data[:] = 1
    return terms


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape)
    lengths = np.sqrt(squares @ np.ones(rows.shape[1], np.float32)) + EPSILON
    rows.data /= lengths.repeat(np.diff(rows.indptr))
    return rows
