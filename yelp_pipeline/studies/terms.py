"""Term matrices as both papers build them, from the pipeline's tokens."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import tokenize


def commonest_terms(documents: Documents, limit: int) -> np.ndarray:
    """The ids of the commonest words that are not stop words, the commonest first."""
    ids = documents.only_words().most_common()
    return ids[~np.isin(ids, tokenize(ENGLISH_STOP_WORDS).ids)][:limit]


def term_counts(documents: Documents, terms: np.ndarray) -> csr_array:
    return documents.counts(terms).sorted_indices().astype(np.float64)
