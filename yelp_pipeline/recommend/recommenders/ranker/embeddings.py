"""Vectors for users and restaurants, whose products say how well they suit each other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import unit
from yelp_pipeline.recommend.recommenders.ranker.arrays import centred
from yelp_pipeline.recommend.recommenders.ranker.dataset import TEXT_DAYS, RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits, hyperbolic_decay

TASTE_DAYS = 1000
MATCHES = "itself", "audience"


@dataclass(frozen=True)
class UserItemEmbedding:
    """A user's vector is the direction of what they visited, and of what they wrote."""

    offered: np.ndarray
    """What a user's vector is multiplied with: for each of `MATCHES` used, a row per restaurant."""
    written: np.ndarray
    """What each user's own texts add. It has no rows if they add nothing."""

    @classmethod
    def from_vectors(
        cls, vectors: np.ndarray, metro: np.ndarray, popularity: np.ndarray
    ) -> "UserItemEmbedding":
        """For more of what the user has had, where that is not simply what everyone has."""
        known = np.count_nonzero(vectors, axis=1) > 0
        vectors = centred(vectors, metro, popularity * known) * known[:, None]
        return cls(vectors[None], vectors[:0])

    def of(self, users: np.ndarray, restaurant_visits: UserVisits) -> np.ndarray:
        itself = self.offered[0]
        total = (
            restaurant_visits.matrix(
                hyperbolic_decay(restaurant_visits.age, TASTE_DAYS), len(itself)
            )
            @ itself
        )
        if len(self.written):
            total += self.written[users]
        return unit(total, doubt=1)

    def with_audience(
        self,
        users: np.ndarray,
        restaurant_visits: UserVisits,
        metro: np.ndarray,
        popularity: np.ndarray,
    ) -> "UserItemEmbedding":
        """Also match a user with the mean of each restaurant's guests.

        This is collaborative filtering through a few dozen dimensions, which needs far fewer
        reviews than counting shared visitors does.
        """
        weights = hyperbolic_decay(restaurant_visits.age, 400) / np.sqrt(
            restaurant_visits.counts[restaurant_visits.row]
        )
        guests = restaurant_visits.matrix(weights, len(metro)).T
        audience = guests @ self.of(users, restaurant_visits) / (guests.sum(axis=1)[:, None] + 0.7)
        offered = np.stack([self.offered[0], centred(audience, metro, popularity)])
        return replace(self, offered=offered)


def text_taste(dataset: RankerDataset, day: int, popularity: np.ndarray) -> UserItemEmbedding:
    """From how the texts about each restaurant, and those by each user, differ from the usual."""
    log, count = dataset.log.between(day - TEXT_DAYS, day), len(popularity)
    has_text = log.text >= 0
    rows = log.text[has_text]
    texts = dataset.texts[rows[0] : rows[-1] + 1] if len(rows) else dataset.texts[:0]
    usual = texts.sum(axis=0, dtype=float).astype(np.float32) / max(len(rows), 1)

    def summed(owners: np.ndarray, weights: np.ndarray, owner_count: int) -> np.ndarray:
        cells = owners[has_text], np.arange(len(rows))
        owned = csr_array((weights, cells), (owner_count, len(rows)))
        total, amounts = owned @ texts, owned.sum(axis=1)
        total[amounts > 0] -= np.outer(amounts[amounts > 0], usual)
        return total

    said = summed(log.business, np.ones(len(rows), np.float32), len(dataset.metro))[:count]
    written = summed(
        log.user, hyperbolic_decay(day - log.time[has_text], TASTE_DAYS), dataset.user_count
    )
    embedding = UserItemEmbedding.from_vectors(
        unit(said, doubt=0.5), dataset.metro[:count], popularity
    )
    return replace(embedding, written=written.astype(np.float16))
