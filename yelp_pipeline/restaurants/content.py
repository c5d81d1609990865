"""The quality paper's content similarity between two restaurants.

similarity = (pearson(n-gram counts) + pearson(categories)) / 2
"""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.restaurants.categories import category_matrix, category_names
from yelp_pipeline.restaurants.neighbours import nearest_in_metro
from yelp_pipeline.restaurants.pooling import PooledReviews
from yelp_pipeline.restaurants.profiles import location_and_stars
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD
from yelp_pipeline.text.tokens import Tokens, tokenize

MAX_NGRAMS = 5_000
RESTAURANTS_FOR_VOCABULARY = 5_000
MAX_NGRAM_LENGTH = 3
KEPT_STOP_WORDS = {"no", "nor", "not", "never", "neither", "none", "nothing", "without"}
# Expanded, a contraction is an auxiliary verb and "not", or two stop words.
NEGATIVE_CONTRACTION = (
    r"n't$|^cannot$|^(ca|wo|do|did|does|is|are|was|were|has|have|had|would|could|should)nt$"
)
OTHER_CONTRACTION = r"'(m|re|ve|ll|d)$|^(it|he|she|that|there|here|what|who|let)'s$"


class NgramExtractor:
    """Turns documents into n-grams of up to three words, dropping stop words but not negations."""

    def __init__(self, tokens: Tokens) -> None:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        def matching(pattern: str) -> np.ndarray:
            words = tokens.spellings
            return words["id"].filter(pc.match_substring_regex(words["word"], pattern)).to_numpy()

        stops = tokenize(ENGLISH_STOP_WORDS - KEPT_STOP_WORDS | {"did", "does"}).ids
        self.stop_words = np.union1d(stops, matching(OTHER_CONTRACTION))
        self.negative_contractions = matching(NEGATIVE_CONTRACTION)

    def __call__(self, documents: Documents) -> Documents:
        negated = _is_among(documents.ids, self.negative_contractions)
        ids = np.where(negated, tokenize(["not"]).ids[0], documents.ids)
        wanted = (ids >= FIRST_WORD) & ~_is_among(ids, self.stop_words)
        return Documents(ids, documents.offsets).keep(wanted).with_ngrams(MAX_NGRAM_LENGTH)


def _is_among(ids: np.ndarray, among: np.ndarray) -> np.ndarray:
    """As `np.isin`, but by hashing, which is several times faster here."""
    return pc.is_in(ids, pa.array(among)).to_numpy(zero_copy_only=False)


class ContentFeatures:
    """The n-gram counts and categories of each of the snapshot's restaurants, before a day."""

    def __init__(self, inputs: StepInputs, day: date) -> None:
        pools, ngrams = PooledReviews.before(inputs, day), NgramExtractor(inputs.tokens)
        self.reviewed = np.isfinite(location_and_stars(inputs.snapshot, day)[:, -1])
        sample = np.flatnonzero(self.reviewed)[:RESTAURANTS_FOR_VOCABULARY]
        vocabulary = pools.documents(sample, ngrams).most_common(MAX_NGRAMS)
        counts = pools.map(lambda block: pools.documents(block, ngrams).counts(vocabulary))
        self.ngrams = sparse.vstack(counts, "csr")
        labels = inputs.snapshot.restaurants["categories"]
        self.categories = category_matrix(labels, category_names(labels[self.reviewed]))

    def similarity(self, restaurants: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        parts = self.ngrams, self.categories
        return np.mean([correlations(part[restaurants], part[candidates]) for part in parts], 0)


def content_neighbours(inputs: StepInputs, day: date, k: int) -> ItemNeighbours:
    """Each restaurant's `k` most similar in its metro that are open and reviewed before the day."""
    content, restaurants = ContentFeatures(inputs, day), inputs.snapshot.restaurants
    eligible = restaurants["is_open"].to_numpy() & content.reviewed
    return nearest_in_metro(content.similarity, restaurants["metro"].to_numpy(), eligible, k)


def correlations(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """Pearson's correlation of each row of one with each of the other; 0 for a constant row."""
    width = max(1, left.shape[1])
    centred = left.toarray() - (left.sum(axis=1) / width)[:, None]
    # Centring one side is enough, so the large side stays sparse.
    products = (right @ centred.T).T
    squares = sparse.csr_array((right.data**2, right.indices, right.indptr), right.shape)
    deviations = np.sqrt(np.maximum(squares.sum(axis=1) - right.sum(axis=1) ** 2 / width, 0))
    scale = np.outer(np.linalg.norm(centred, axis=1), deviations)
    return np.divide(products, scale, np.zeros_like(scale), where=scale > 1e-6)
