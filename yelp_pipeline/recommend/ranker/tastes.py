"""Vectors for users and restaurants, whose products say how well they suit each other."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.recommend.ranker.records import TEXT_DAYS, Records
from yelp_pipeline.recommend.ranker.vectors import centred, unit
from yelp_pipeline.recommend.ranker.visits import Visits, fading

TASTE_DAYS = 1000
OWN_WORDS = 1.0


@dataclass(frozen=True)
class Taste:
    """A user's vector is the direction of what they visited, and of what they wrote."""

    visited: np.ndarray
    """What a visit to each restaurant adds."""
    offered: np.ndarray
    """Restaurants by kinds of match by dimensions: what the user's vector is multiplied with."""
    written: np.ndarray
    """What each user's own texts add. It has no rows if they add nothing."""

    def of(self, users: np.ndarray, visits: Visits) -> np.ndarray:
        """The vectors of users, given their visits to restaurants."""
        total = visits.matrix(fading(visits.age, TASTE_DAYS), len(self.visited)) @ self.visited
        return unit(total + self.written[users] if len(self.written) else total, doubt=1)


def plain_taste(vectors: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> Taste:
    """For more of what the user has had, where that is not simply what everyone has."""
    known = vectors.any(axis=1)
    vectors = centred(vectors, metro, popularity * known) * known[:, None]
    return Taste(vectors, vectors[:, None], vectors[:0])


def text_taste(
    records: Records, day: int, users: np.ndarray, visits: Visits, popularity: np.ndarray
) -> Taste:
    """Matches a user with what is said of a restaurant, and with the people who go there.

    `visits` are those of `users` to restaurants. The second match is collaborative filtering through
    a few dozen dimensions of text, which works on far fewer reviews than shared visitors do.
    """
    count, metro = len(popularity), records.metro[: len(popularity)]
    said, written = _sum_texts(records, day)
    plain = plain_taste(unit(said[:count], doubt=0.5), metro, popularity)
    taste = Taste(plain.visited, plain.offered, written)
    weights = fading(visits.age, 400) / np.sqrt(visits.counts[visits.row])
    guests = visits.matrix(weights, count).T
    audience = guests @ taste.of(users, visits) / (guests.sum(axis=1)[:, None] + 0.7)
    offered = np.stack([plain.visited, centred(audience, metro, popularity)], axis=1)
    return Taste(plain.visited, offered, written)


def _sum_texts(records: Records, day: int) -> tuple[np.ndarray, np.ndarray]:
    """How the texts about each business, and those by each user, differ from the usual text."""
    log = records.log.between(day - TEXT_DAYS, day)
    has_text = log.text >= 0
    first, count = log.text[has_text][:1].sum(), has_text.sum()
    texts = records.texts[first : first + count]
    usual = texts.sum(axis=0, dtype=float).astype(np.float32) / max(count, 1)

    def summed(owners: np.ndarray, weights: np.ndarray, owner_count: int) -> np.ndarray:
        owned = csr_array((weights, (owners[has_text], np.arange(count))), (owner_count, count))
        total = owned @ texts
        total -= np.outer(owned.sum(axis=1), usual)
        return total

    own_weights = OWN_WORDS * fading(day - log.time[has_text], TASTE_DAYS)
    return (
        summed(log.business, np.ones(count, np.float32), len(records.metro)),
        summed(log.user, own_weights, records.friends.shape[0]).astype(np.float16),
    )
