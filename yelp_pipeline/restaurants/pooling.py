"""One document for each restaurant, pooled from its newest reviews."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

Result = TypeVar("Result")

# More reviews hardly move a restaurant's topics, and the cap makes the cost follow the restaurants.
NEWEST_REVIEWS = 16
RESTAURANTS_AT_ONCE = 1_000


@dataclass
class Pools:
    tokens: Tokens
    reviews: csr_array
    """A row for each restaurant, whose columns are the numbers of its pooled reviews."""

    @classmethod
    def before(cls, evidence: Evidence, day: date) -> Self:
        snapshot = evidence.snapshot
        reviews = snapshot.in_scope_between(None, day)
        reviews = reviews[evidence.tokens.has_text[reviews]]
        owners = snapshot.reviews["business"].to_numpy()[reviews]
        shape = snapshot.restaurant_count, snapshot.review_count
        pooled = csr_array((np.ones(len(reviews), bool), (owners, reviews)), shape)
        ends = np.repeat(pooled.indptr[1:], np.diff(pooled.indptr))
        pooled.data = ends - np.arange(pooled.nnz) <= NEWEST_REVIEWS
        pooled.eliminate_zeros()
        return cls(evidence.tokens, pooled)

    def documents(
        self, restaurants: np.ndarray, prepare: Callable[[Documents], Documents] = lambda same: same
    ) -> Documents:
        """The pooled documents. `prepare` is given the reviews while they are still apart."""
        chosen = self.reviews[restaurants]
        reviews = prepare(self.tokens.take(chosen.indices))
        return Documents(reviews.ids, reviews.offsets[chosen.indptr])

    def map(self, function: Callable[[np.ndarray], Result]) -> Iterator[Result]:
        """Call the function with each block of restaurant numbers, in order."""
        everyone = np.arange(self.reviews.shape[0])
        cuts = range(RESTAURANTS_AT_ONCE, len(everyone), RESTAURANTS_AT_ONCE)
        return parallel_map(function, np.split(everyone, cuts))
