"""A batch of users: their visits, and the context features that describe each of them."""

from functools import cached_property

import numpy as np

from yelp_pipeline.evaluation.ranking import values_at
from yelp_pipeline.learning.weighting import damped_mean, exponential_decay
from yelp_pipeline.recommend.recommenders.ranker.arrays import hyperbolic_decay
from yelp_pipeline.recommend.recommenders.ranker.embeddings import ITEM_VECTORS
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

# A user's habits are the damped means of these item features over the restaurants they visited.
HABITS = (
    "popularity/this_year",
    "stars/ever",
    "chain/branches",
    "place/busy_quarter",
    "attributes/price",
)
HABIT_DECAY_DAYS, ACTIVITY_HALF_LIFE, NEWNESS_HALF_LIFE = 400, 90, 120
# A user's means are damped with this many visits of a typical user, whom the next line describes.
DAMPING = 2
TYPICAL_RESTAURANT_SHARE, TYPICAL_NEWNESS, TYPICAL_RANGE_KM = 0.7, 0.2, 10
# Added before a logarithm.
VISITS_FLOOR, RECENT_VISITS_FLOOR, RANGE_FLOOR_KM = 0.5, 0.1, 2

# One for each radius. The streets that a user frequents change sooner than their side of town.
PROXIMITY_DECAY_DAYS = 40, 40, 300, 300
# A visit's weight falls with the popularity of its business and the density of its area.
POPULARITY_EXPONENT, POPULARITY_DAMPING, DENSITY_DAMPING = -0.3, 5, 0.03
NON_RESTAURANT_POPULARITY = 3
# In effect added before the logarithm, so it sets the penalty for being far from every visit.
PROXIMITY_FLOOR = 0.015
COVISITATION_DECAY_DAYS = 60


class UserBatch:
    """Some users, each in a metro. No feature depends on who else is in the batch."""

    def __init__(
        self,
        state: RankerState,
        users: np.ndarray,
        metros: np.ndarray,
        history: UserVisits | None = None,
    ) -> None:
        self.state, self.users, self.metros = state, users, metros
        self.restaurants, self.restaurant_count = state.restaurants, len(state.restaurants.chain)
        # `history` has all of a user's visits, and `visits` only the newest.
        self.history = history or state.visits.of(users, len(state.visits.business))
        self.visits = visits = self.history.of(np.arange(len(users)))
        is_local = self.restaurants.metro[visits.business] == metros[visits.row]
        has_position = np.isfinite(self.restaurants.position[visits.business, 0])
        self.local_visits = visits.where(is_local & (visits.business < self.restaurant_count))
        # These give the user's tastes. For a traveller, a request adds the visits in other metros.
        self.restaurant_visits = self.local_visits
        self.located_visits = visits.where(is_local & has_position)

    @cached_property
    def reviewed(self) -> UserVisits:
        """All of each user's reviews of restaurants. A tip is not a review."""
        history = self.history
        return history.where((history.business < self.restaurant_count) & (history.stars > 0))

    @cached_property
    def context(self) -> dict[str, np.ndarray]:
        """The user features. The logits' weights depend on them."""
        visits, local, restaurants = self.visits, self.restaurant_visits, self.restaurants
        weights = hyperbolic_decay(local.age, HABIT_DECAY_DAYS)

        def habit(values: np.ndarray) -> np.ndarray:
            return damped_mean(local.row_sums(weights * values), local.row_sums(weights), DAMPING)

        recent = visits.row_sums(exponential_decay(visits.age, ACTIVITY_HALF_LIFE))
        share = damped_mean(local.counts, visits.counts, DAMPING, TYPICAL_RESTAURANT_SHARE)
        newness = exponential_decay(restaurants.age[local.business] - local.age, NEWNESS_HALF_LIFE)
        return {
            "user/visits": np.log(visits.counts + VISITS_FLOOR, dtype=np.float32),
            "user/visits_lately": np.log(recent + RECENT_VISITS_FLOOR),
            "user/restaurant_share": share.astype(np.float32),
            "user/range": self._travel_range(),
            "user/early": habit(newness - TYPICAL_NEWNESS),
        } | {f"user/{name}": habit(restaurants.feature(name)[local.business]) for name in HABITS}

    def _travel_range(self) -> np.ndarray:
        """The damped mean log distance from each visit to the centre of the user's other visits."""
        visits = self.located_visits
        here = self.restaurants.position[visits.business].astype(np.float64)
        totals = np.stack([np.bincount(visits.row, axis, len(visits)) for axis in here.T], axis=1)
        others = visits.counts[visits.row] - 1
        offsets = totals[visits.row] - here - others[:, None] * here
        km = np.linalg.norm(offsets, axis=1) / np.maximum(others, 1)
        log_ratio = np.log((RANGE_FLOOR_KM + km) / (RANGE_FLOOR_KM + TYPICAL_RANGE_KM))
        means = damped_mean(visits.row_sums(log_ratio * (others > 0)), visits.counts, DAMPING)
        return means.astype(np.float32)

    @cached_property
    def embedding_pairs(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The user vectors and the item vectors of each dot-product feature."""
        pairs = {}
        for name, embedding in self.state.embeddings.items():
            # The embeddings of visitors are fitted per metro, so their axes differ between metros.
            visits = self.local_visits if name.startswith("visitors/") else self.restaurant_visits
            users = embedding.user_vectors(self.users, visits)
            for kind, items in zip(ITEM_VECTORS, embedding.item_vectors, strict=False):
                pairs[f"{name}/{kind}"] = users, items
        return pairs

    @cached_property
    def weighted_positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Each located visit's position, and its weight at each radius.

        A visit to an obscure business or a quiet area says more about where the user lives.
        """
        visits, restaurants = self.located_visits, self.restaurants
        popularity = np.append(restaurants.popularity, NON_RESTAURANT_POPULARITY)
        popularity = popularity[visits.business.clip(max=self.restaurant_count)]
        obscurity = (popularity + POPULARITY_DAMPING) ** POPULARITY_EXPONENT
        decays = (hyperbolic_decay(visits.age, days) for days in PROXIMITY_DECAY_DAYS)
        shares = [visits.normalise(decay * obscurity) for decay in decays]
        density = restaurants.density[visits.business].T + DENSITY_DAMPING
        weights = np.ascontiguousarray(shares / density / PROXIMITY_FLOOR)
        return restaurants.position[visits.business], weights

    @cached_property
    def covisitation_weights(self) -> np.ndarray:
        visits = self.local_visits
        return visits.normalise(hyperbolic_decay(visits.age, COVISITATION_DECAY_DAYS))

    def has_reviewed(self, businesses: np.ndarray) -> np.ndarray:
        reviewed = self.reviewed.matrix(self.reviewed.stars, self.restaurant_count)
        return values_at(businesses, reviewed) > 0
