"""Reviews as short vectors: latent semantic analysis of what restaurants and authors are like."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy import sparse

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.vectors import main_axes, unit
from yelp_pipeline.text.tokens import Tokens

DIMENSIONS = 56
MOST_TRAINING_TEXTS = 150_000
TEXTS_AT_ONCE = 20_000
# A pool of a few texts is mostly chance.
LEAST_TEXTS = {"business": 5, "user": 15}


@dataclass(frozen=True)
class LsaEncoder:
    ids: np.ndarray
    directions: np.ndarray

    @classmethod
    def fit(cls, evidence: Evidence, ids: np.ndarray, until: date) -> "LsaEncoder":
        """The axes along which restaurants' pooled texts differ most, and authors' too.

        Authors add the words that tell kinds of people apart, which the profiler's axes leave out.
        """
        snapshot, tokens = evidence.snapshot, evidence.tokens
        reviews = snapshot.in_scope_between(None, until)
        reviews = reviews[tokens.has_text[reviews]][-MOST_TRAINING_TEXTS:]
        said = _said(tokens, reviews, ids)
        rarity = np.log((len(reviews) + 1) / (said.sum(axis=0) + 1)).astype(np.float32)
        said.data = rarity[said.indices]
        said, pools = _unit_rows(said), []
        for column, least in LEAST_TEXTS.items():
            cells = snapshot.reviews[column].to_numpy()[reviews], np.arange(len(reviews))
            shape = cells[0].max(initial=0) + 1, len(reviews)
            owned = sparse.csr_array((np.ones(len(reviews), np.float32), cells), shape)
            pools.append(_unit_rows(owned[owned.sum(axis=1) >= least] @ said))
        return cls(ids, main_axes(sparse.vstack(pools), DIMENSIONS) * rarity[:, None])

    def vectors(self, tokens: Tokens, reviews: np.ndarray) -> np.ndarray:
        """A unit vector for each review, or zero if it has none of the words."""
        vectors = np.empty((len(reviews), self.directions.shape[1]), np.float32)

        def embed(start: int) -> None:
            rows = slice(start, start + TEXTS_AT_ONCE)
            vectors[rows] = unit(_said(tokens, reviews[rows], self.ids) @ self.directions)

        list(parallel_map(embed, range(0, len(reviews), TEXTS_AT_ONCE)))
        return vectors


def _said(tokens: Tokens, reviews: np.ndarray, ids: np.ndarray) -> sparse.csr_array:
    said = tokens.take(reviews).counts(ids)
    said.data[:] = 1
    return said


def _unit_rows(rows: sparse.csr_array) -> sparse.csr_array:
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape)
    lengths = np.sqrt(squares @ np.ones(rows.shape[1], np.float32)) + 1e-9
    rows.data /= lengths.repeat(np.diff(rows.indptr))
    return rows
