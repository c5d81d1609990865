"""Vectors for users and restaurants, whose products say how well they suit each other."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.vectors import unit
from yelp_pipeline.recommend.ranker.records import TEXT_DAYS, Records
from yelp_pipeline.recommend.ranker.vectors import centred
from yelp_pipeline.recommend.ranker.visits import Visits, fading

TASTE_DAYS = 1000
MATCHES = "itself", "audience"


@dataclass(frozen=True)
class Taste:
    """A user's vector is the direction of what they visited, and of what they wrote."""

    offered: np.ndarray
    """What a user's vector is multiplied with: for each of `MATCHES` used, a row per restaurant."""
    written: np.ndarray
    """What each user's own texts add. It has no rows if they add nothing."""

    @classmethod
    def from_vectors(
        cls, vectors: np.ndarray, metro: np.ndarray, popularity: np.ndarray
    ) -> "Taste":
        """For more of what the user has had, where that is not simply what everyone has."""
        known = np.count_nonzero(vectors, axis=1) > 0
        vectors = centred(vectors, metro, popularity * known) * known[:, None]
        return cls(vectors[None], vectors[:0])

    def of(self, users: np.ndarray, meals: Visits) -> np.ndarray:
        itself = self.offered[0]
        total = meals.matrix(fading(meals.age, TASTE_DAYS), len(itself)) @ itself
        if len(self.written):
            total += self.written[users]
        return unit(total, doubt=1)

    def with_audience(
        self, users: np.ndarray, meals: Visits, metro: np.ndarray, popularity: np.ndarray
    ) -> "Taste":
        """Also match a user with the mean of each restaurant's guests.

        This is collaborative filtering through a few dozen dimensions, which needs far fewer
        reviews than counting shared visitors does.
        """
        weights = fading(meals.age, 400) / np.sqrt(meals.counts[meals.row])
        guests = meals.matrix(weights, len(metro)).T
        audience = guests @ self.of(users, meals) / (guests.sum(axis=1)[:, None] + 0.7)
        offered = np.stack([self.offered[0], centred(audience, metro, popularity)])
        return replace(self, offered=offered)


def text_taste(records: Records, day: int, popularity: np.ndarray) -> Taste:
    """From how the texts about each restaurant, and those by each user, differ from the usual."""
    log, count = records.log.between(day - TEXT_DAYS, day), len(popularity)
    has_text = log.text >= 0
    rows = log.text[has_text]
    texts = records.texts[rows[0] : rows[-1] + 1] if len(rows) else records.texts[:0]
    usual = texts.sum(axis=0, dtype=float).astype(np.float32) / max(len(rows), 1)

    def summed(owners: np.ndarray, weights: np.ndarray, owner_count: int) -> np.ndarray:
        cells = owners[has_text], np.arange(len(rows))
        owned = csr_array((weights, cells), (owner_count, len(rows)))
        total, amounts = owned @ texts, owned.sum(axis=1)
        total[amounts > 0] -= np.outer(amounts[amounts > 0], usual)
        return total

    said = summed(log.business, np.ones(len(rows), np.float32), len(records.metro))[:count]
    written = summed(log.user, fading(day - log.time[has_text], TASTE_DAYS), records.user_count)
    taste = Taste.from_vectors(unit(said, doubt=0.5), records.metro[:count], popularity)
    return replace(taste, written=written.astype(np.float16))
