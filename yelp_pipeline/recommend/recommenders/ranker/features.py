"""The features of users, and of users with restaurants. Their names start with their cause."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.recommend.recommenders.ranker.arrays import runs
from yelp_pipeline.recommend.recommenders.ranker.covisitation import Columns
from yelp_pipeline.recommend.recommenders.ranker.embeddings import MATCHES
from yelp_pipeline.recommend.recommenders.ranker.item_features import USUAL_STARS, exponential_decay
from yelp_pipeline.recommend.recommenders.ranker.proximity import RADII, nearness
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits, hyperbolic_decay

# What is added before a logarithm, and so how much it counts against a restaurant to have nothing.
PROXIMITY_FLOOR = 0.015
LINK_FLOOR = 5e-5
# For each radius. The streets that a user frequents change sooner than their side of town.
NEARNESS_DAYS = 40, 40, 300, 300
OTHER_BUSINESS_POPULARITY = 3
FRIENDS_VISITS = 8
HABITS = (
    "popularity/this_year",
    "stars/ever",
    "chain/branches",
    "place/busy_quarter",
    "attributes/price",
)
NEARNESS = *(f"place/{name}" for name in RADII), "place/district_by_fame"
LINKS = "visitors/links"
EVERYONE = slice(0, None)


class Layout(NamedTuple):
    """Candidates as `near` reads them."""

    positions: np.ndarray
    fame: np.ndarray


class UserBatch:
    """A batch of users, each in a metro. No figure depends on who else is in the batch."""

    def __init__(self, state: RankerState, users: np.ndarray, metros: np.ndarray) -> None:
        self.state, self.users, self.metros = state, users, metros
        places, self.restaurant_count = state.places, len(state.places.chain)
        # `history` has all visits, and `visits` the newest. The other two are within the metro.
        self.history = state.visits.of(users, len(state.visits.business))
        self.visits = self.history.of(np.arange(len(users)))
        business = self.visits.business
        is_local = places.metro[business] == metros[self.visits.row]
        self.restaurant_visits = self.visits.where(is_local & (business < self.restaurant_count))
        self.located_visits = self.visits.where(
            is_local & np.isfinite(places.position[business, 0])
        )

    @cached_property
    def reviewed(self) -> UserVisits:
        """All of the restaurants that each user has reviewed. A tip is no review."""
        history = self.history
        return history.where((history.business < self.restaurant_count) & (history.stars > 0))

    @cached_property
    def context(self) -> dict[str, np.ndarray]:
        """What kind of diner each user is, which decides how much each feature counts."""
        visits, restaurant_visits, places = self.visits, self.restaurant_visits, self.state.places
        weights = hyperbolic_decay(restaurant_visits.age, 400)

        def habit(values: np.ndarray) -> np.ndarray:
            return restaurant_visits.total(weights * values) / (
                restaurant_visits.total(weights) + 2
            )

        opened = places.age[restaurant_visits.business]
        return {
            "user/visits": np.log(visits.counts + 0.5, dtype=np.float32),
            "user/visits_lately": np.log(visits.total(exponential_decay(visits.age, 90)) + 0.1),
            "user/restaurant_share": (
                (restaurant_visits.counts + 1.4) / (visits.counts + 2)
            ).astype(np.float32),
            "user/range": self._range(),
            "user/early": habit(exponential_decay(opened - restaurant_visits.age, 120) - 0.2),
        } | {
            f"user/{name}": habit(places.trait(name)[restaurant_visits.business]) for name in HABITS
        }

    def _range(self) -> np.ndarray:
        """How far from each other the user's places are, against about 10 km."""
        located_visits, position = self.located_visits, self.state.places.position
        here = position[located_visits.business].astype(np.float64)
        totals = np.stack(
            [np.bincount(located_visits.row, axis, len(located_visits)) for axis in here.T], axis=1
        )
        others = located_visits.counts[located_visits.row, None] - 1
        away = np.linalg.norm(totals[located_visits.row] - here - others * here, axis=1)
        far = np.log((2 + away / np.maximum(others[:, 0], 1)) / 12) * (others[:, 0] > 0)
        return (located_visits.total(far) / (located_visits.counts + 2)).astype(np.float32)

    @cached_property
    def matches(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The features that are a product of a user's vector and a restaurant's."""
        found = {}
        for name, embedding in self.state.embeddings.items():
            vectors = embedding.of(self.users, self.restaurant_visits)
            for kind, offered in zip(MATCHES, embedding.offered, strict=False):
                found[f"{name}/{kind}"] = vectors, offered
        return found

    def lay_out(self, candidates: np.ndarray) -> Layout:
        places = self.state.places
        positions = places.settled[candidates].swapaxes(1, 2)
        fame = places.trait("popularity/this_year")[candidates]
        return Layout(frozen(positions, np.float32), fame)

    def near(self, candidates: Layout, rows: slice = EVERYONE) -> dict[str, np.ndarray]:
        """`NEARNESS`, for some users with a row of candidates each, or with one row for all."""
        starts = self.located_visits.starts[_with_end(rows)]
        near = nearness(starts, *self._anchors, candidates.positions, floor=1)
        found = dict(zip(NEARNESS, np.log(near, out=near), strict=False))
        # People travel further for a famous restaurant.
        return found | {NEARNESS[-1]: found["place/district"] * candidates.fame}

    def linked(self, candidates: Columns, rows: slice = EVERYONE) -> np.ndarray:
        """How strongly these users' restaurants are linked to each candidate."""
        visited = (
            self.restaurant_visits.starts[_with_end(rows)],
            self.restaurant_visits.business,
            self._meal_shares,
        )
        return self.state.links.reach(*visited, candidates, LINK_FLOOR)

    @cached_property
    def _anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each outing's position and weights. A quiet or obscure spot says more of where one is."""
        located_visits, places = self.located_visits, self.state.places
        popularity = np.append(places.popularity, OTHER_BUSINESS_POPULARITY)
        telling = (popularity[located_visits.business.clip(max=self.restaurant_count)] + 5) ** -0.3
        recent = [
            located_visits.shares(hyperbolic_decay(located_visits.age, days) * telling)
            for days in NEARNESS_DAYS
        ]
        weights = recent / (places.crowding[located_visits.business].T + 0.03) / PROXIMITY_FLOOR
        return places.position[located_visits.business], np.ascontiguousarray(weights)

    @cached_property
    def _meal_shares(self) -> np.ndarray:
        return self.restaurant_visits.shares(hyperbolic_decay(self.restaurant_visits.age, 60))

    def features(self, candidates: np.ndarray) -> dict[str, np.ndarray]:
        """Every feature of each user with each restaurant in the user's row of `candidates`."""
        places, restaurant_visits = self.state.places, self.restaurant_visits
        traits = places.traits.take(candidates, axis=1)
        found = dict(zip(places.trait_names.tolist(), traits, strict=True))
        for name, (vectors, offered) in self.matches.items():
            found[name] = np.einsum("ucd,ud->uc", offered.take(candidates, axis=0), vectors)
        verdicts = np.where(restaurant_visits.stars > 0, restaurant_visits.stars - USUAL_STARS, 0)
        chains = restaurant_visits.starts, places.chain[restaurant_visits.business], verdicts
        found["chain/verdict"] = self._look_up(*chains, places.chain[candidates]).clip(-2, 2)
        found["friends/likes"] = np.log1p(self._look_up(*self._friends_likes(), candidates))
        columns = Columns(np.unique(candidates), self.restaurant_count)
        linked = np.take_along_axis(self.linked(columns), columns.places[candidates], axis=1)
        return found | self.near(self.lay_out(candidates)) | {LINKS: np.log(linked)}

    def _friends_likes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        friends = self.state.friends
        starts, places = runs(friends.starts, self.users, len(friends.friend))
        theirs = self.state.visits.of(friends.friend[places], FRIENDS_VISITS)
        likes = theirs.where((theirs.stars >= LIKED) & (theirs.business < self.restaurant_count))
        return likes.starts[starts], likes.business, np.ones(len(likes.business))

    def has_reviewed(self, candidates: np.ndarray) -> np.ndarray:
        reviewed = self.reviewed
        return self._look_up(reviewed.starts, reviewed.business, reviewed.stars, candidates) > 0

    def _look_up(
        self, starts: np.ndarray, columns: np.ndarray, values: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """For each user, the sum of their run's values in each wanted column."""
        shape = len(self.users), self.restaurant_count
        matrix = csr_array((values.astype(np.float32), columns, starts), shape, copy=True)
        matrix.sum_duplicates()
        rows = np.arange(len(wanted)).repeat(wanted.shape[1])
        return matrix[rows, wanted.ravel()].reshape(wanted.shape)


def _with_end(rows: slice) -> slice:
    """The `starts` of these rows, and of the next."""
    return slice(rows.start, rows.stop and rows.stop + 1)
