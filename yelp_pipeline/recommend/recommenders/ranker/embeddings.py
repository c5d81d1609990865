"""Embeddings of restaurants and users, whose dot products are features of both stages.

user = normalise(recency-weighted sum of the restaurants visited + the user's own texts)
"""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.arrays import StoredAs, chunked
from yelp_pipeline.learning.vectors import normalize_rows
from yelp_pipeline.learning.weighting import damped_mean
from yelp_pipeline.recommend.recommenders.ranker.arrays import centre_by_metro, hyperbolic_decay
from yelp_pipeline.recommend.recommenders.ranker.dataset import TEXT_DAYS, RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

USER_DECAY_DAYS, VISITOR_DECAY_DAYS = 1000, 400
# Added to a norm or to a sum of weights, so that a vector from little data stays short.
USER_DAMPING, VISITOR_DAMPING, TEXT_DAMPING = 1, 0.7, 0.5
# The feature names for a restaurant's own vector, and for the mean vector of its visitors.
ITEM_VECTORS = "itself", "audience"
OWNERS_PER_CHUNK = 10_000


@dataclass(frozen=True)
class UserItemEmbedding:
    item_vectors: Annotated[np.ndarray, StoredAs("offered")]
    """A matrix of restaurants by dimensions for the first of `ITEM_VECTORS`, or for both."""
    user_texts: Annotated[np.ndarray, StoredAs("written")]
    """What each user's own texts add to their vector. It has no rows if texts play no part."""

    @classmethod
    def from_vectors(cls, vectors: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> Self:
        """Centre the item embeddings on the metro's popularity-weighted mean."""
        known = np.count_nonzero(vectors, axis=1) > 0
        vectors = centre_by_metro(vectors, metro, popularity * known) * known[:, None]
        return cls(vectors[None], vectors[:0])

    def user_vectors(self, users: np.ndarray, visits: UserVisits) -> np.ndarray:
        items = self.item_vectors[0]
        total = visits.matrix(hyperbolic_decay(visits.age, USER_DECAY_DAYS), len(items)) @ items
        if len(self.user_texts):
            total += self.user_texts[users]
        return normalize_rows(total, USER_DAMPING)

    def with_visitor_means(
        self, users: np.ndarray, visits: UserVisits, metro: np.ndarray, popularity: np.ndarray
    ) -> Self:
        """Add a second vector for each restaurant: the mean vector of its visitors.

        This is collaborative filtering through a few dozen dimensions, which needs far fewer
        reviews than counting shared visitors does.
        """
        weights = hyperbolic_decay(visits.age, VISITOR_DECAY_DAYS)
        visitors = visits.matrix(weights / np.sqrt(visits.counts[visits.row]), len(metro)).T
        totals = visitors @ self.user_vectors(users, visits)
        means = damped_mean(totals, visitors.sum(axis=1)[:, None], VISITOR_DAMPING)
        centred = centre_by_metro(means, metro, popularity)
        return replace(self, item_vectors=np.stack([self.item_vectors[0], centred]))


def text_embedding(dataset: RankerDataset, day: int, popularity: np.ndarray) -> UserItemEmbedding:
    """Sum the mean-centred vectors of the texts about each restaurant, and by each user."""
    log, count = dataset.log.between(day - TEXT_DAYS, day), len(popularity)
    has_text = log.text >= 0
    rows = log.text[has_text]
    texts = dataset.texts[rows[0] : rows[-1] + 1] if len(rows) else dataset.texts[:0]
    mean_text = texts.sum(axis=0, dtype=float).astype(np.float32) / max(len(rows), 1)

    def summed(owners: np.ndarray, weights: np.ndarray, owner_count: int) -> np.ndarray:
        cells = owners[has_text], np.arange(len(rows))
        owned = csr_array((weights, cells), (owner_count, len(rows)))
        total, amounts = owned @ texts, owned.sum(axis=1)
        for chunk in chunked(np.flatnonzero(amounts > 0), OWNERS_PER_CHUNK):
            total[chunk] -= np.outer(amounts[chunk], mean_text)
        return total

    by_restaurant = summed(log.business, np.ones(len(rows), np.float32), len(dataset.metro))[:count]
    recency = hyperbolic_decay(day - log.time[has_text], USER_DECAY_DAYS)
    by_user = summed(log.user, recency, dataset.user_count)
    items = normalize_rows(by_restaurant, TEXT_DAMPING)
    embedding = UserItemEmbedding.from_vectors(items, dataset.metro[:count], popularity)
    return replace(embedding, user_texts=by_user.astype(np.float16))
