"""One document for each restaurant, pooled from its newest reviews."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

Result = TypeVar("Result")

# More reviews hardly change a restaurant's topics, and the cap bounds the cost per restaurant.
NEWEST_REVIEWS = 16
RESTAURANTS_PER_CHUNK = 1_000


@dataclass
class PooledReviews:
    tokens: Tokens
    reviews: csr_array
    """A row for each restaurant, whose columns are the numbers of its pooled reviews."""

    @classmethod
    def before(cls, inputs: StepInputs, day: date) -> Self:
        snapshot = inputs.snapshot
        reviews = inputs.reviews_with_text(None, day)
        businesses = snapshot.reviews["business"].to_numpy()[reviews]
        shape = snapshot.restaurant_count, snapshot.review_count
        pooled = csr_array((np.ones(len(reviews), bool), (businesses, reviews)), shape)
        ends = np.repeat(pooled.indptr[1:], np.diff(pooled.indptr))
        pooled.data = ends - np.arange(pooled.nnz) <= NEWEST_REVIEWS
        pooled.eliminate_zeros()
        return cls(inputs.tokens, pooled)

    def documents(
        self, restaurants: np.ndarray, prepare: Callable[[Documents], Documents] = lambda same: same
    ) -> Documents:
        """One document per restaurant. `prepare` transforms the reviews before they are joined."""
        chosen = self.reviews[restaurants]
        reviews = prepare(self.tokens.take(chosen.indices))
        return Documents(reviews.ids, reviews.offsets[chosen.indptr])

    def map(self, function: Callable[[np.ndarray], Result]) -> list[Result]:
        """Call the function with each block of restaurant numbers, in order."""
        restaurants = np.arange(self.reviews.shape[0])
        return list(parallel_map(function, chunked(restaurants, RESTAURANTS_PER_CHUNK)))
