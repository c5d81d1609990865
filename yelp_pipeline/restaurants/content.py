"""The quality paper's content similarity: the mean of two correlations between restaurants.

One is over the counts of review n-grams, and the other over categories.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
from scipy import sparse

from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.restaurants.categories import category_matrix, category_names
from yelp_pipeline.restaurants.neighbours import nearest_in_metro
from yelp_pipeline.restaurants.phrases import Phrases
from yelp_pipeline.restaurants.pooling import Pools
from yelp_pipeline.restaurants.profiles import place_and_stars

MOST_PHRASES = 5_000
RESTAURANTS_FOR_VOCABULARY = 5_000


@dataclass
class Content:
    """A row for each of the snapshot's restaurants."""

    phrases: sparse.csr_array
    categories: sparse.csr_array
    reviewed: np.ndarray

    @classmethod
    def before(cls, evidence: Evidence, day: date) -> Self:
        pools, phrases = Pools.before(evidence, day), Phrases.of(evidence.tokens)
        reviewed = np.isfinite(place_and_stars(evidence.snapshot, day)[:, -1])
        sample = np.flatnonzero(reviewed)[:RESTAURANTS_FOR_VOCABULARY]
        vocabulary = pools.documents(sample, phrases).commonest(MOST_PHRASES)
        counts = pools.map(lambda block: pools.documents(block, phrases).counts(vocabulary))
        labels = evidence.snapshot.restaurants["categories"]
        listed = category_matrix(labels, category_names(labels[reviewed]))
        return cls(sparse.vstack(list(counts), "csr"), listed, reviewed)

    def compare(self, candidates: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """A function from restaurants to their similarity with each of the candidates."""
        parts = self.phrases, self.categories
        columns = [part[candidates] for part in parts]

        def similarities(restaurants: np.ndarray) -> np.ndarray:
            pairs = zip(parts, columns, strict=True)
            return np.mean([correlations(part[restaurants], other) for part, other in pairs], 0)

        return similarities


def content_neighbours(evidence: Evidence, day: date, k: int) -> ItemNeighbours:
    """Each restaurant's `k` most similar in its metro that are open and reviewed before the day."""
    content, restaurants = Content.before(evidence, day), evidence.snapshot.restaurants
    eligible = restaurants["is_open"].to_numpy() & content.reviewed
    return nearest_in_metro(content.compare, restaurants["metro"].to_numpy(), eligible, k)


def correlations(few: sparse.csr_array, many: sparse.csr_array) -> np.ndarray:
    """Pearson's correlation of each row of one with each of the other; 0 for a constant row."""
    width = max(1, few.shape[1])
    centred = few.toarray() - (few.sum(axis=1) / width)[:, None]
    # Centring one side is enough, so the large side stays sparse.
    products = (many @ centred.T).T
    squares = sparse.csr_array((many.data**2, many.indices, many.indptr), many.shape)
    spreads = np.sqrt(np.maximum(squares.sum(axis=1) - many.sum(axis=1) ** 2 / width, 0))
    scale = np.outer(np.linalg.norm(centred, axis=1), spreads)
    return np.divide(products, scale, np.zeros_like(scale), where=scale > 1e-6)
