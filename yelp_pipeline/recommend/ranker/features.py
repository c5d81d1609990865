"""The features of users, and of users with restaurants. Their names start with their cause."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.recommend.ranker.facts import Facts
from yelp_pipeline.recommend.ranker.graph import Columns
from yelp_pipeline.recommend.ranker.nearness import RADII, nearness
from yelp_pipeline.recommend.ranker.tastes import MATCHES
from yelp_pipeline.recommend.ranker.traits import USUAL_STARS, halving
from yelp_pipeline.recommend.ranker.vectors import runs
from yelp_pipeline.recommend.ranker.visits import Visits, fading

# What is added before a logarithm, and so how much it counts against a restaurant to have nothing.
NEARNESS_FLOOR = 0.015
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


class Diners:
    """A batch of users, each in a metro. No figure depends on who else is in the batch."""

    def __init__(self, facts: Facts, users: np.ndarray, metros: np.ndarray) -> None:
        self.facts, self.users, self.metros = facts, users, metros
        places, self.restaurant_count = facts.places, len(facts.places.chain)
        # `history` is all of it, and `visits` the newest. Of those in the metro, `meals` are to
        # restaurants and `outings` to any business with coordinates.
        self.history = facts.visits.of(users, len(facts.visits.business))
        self.visits = self.history.of(np.arange(len(users)))
        business = self.visits.business
        is_local = places.metro[business] == metros[self.visits.row]
        self.meals = self.visits.where(is_local & (business < self.restaurant_count))
        self.outings = self.visits.where(is_local & np.isfinite(places.position[business, 0]))

    @cached_property
    def reviewed(self) -> Visits:
        """All of the restaurants that each user has reviewed. A tip is no review."""
        history = self.history
        return history.where((history.business < self.restaurant_count) & (history.stars > 0))

    @cached_property
    def context(self) -> dict[str, np.ndarray]:
        """What kind of diner each user is, which decides how much each feature counts."""
        visits, meals, places = self.visits, self.meals, self.facts.places
        weights = fading(meals.age, 400)

        def habit(values: np.ndarray) -> np.ndarray:
            return meals.total(weights * values) / (meals.total(weights) + 2)

        opened = places.age[meals.business]
        return {
            "user/visits": np.log(visits.counts + 0.5, dtype=np.float32),
            "user/visits_lately": np.log(visits.total(halving(visits.age, 90)) + 0.1),
            "user/restaurant_share": ((meals.counts + 1.4) / (visits.counts + 2)).astype(
                np.float32
            ),
            "user/range": self._range(),
            "user/early": habit(halving(opened - meals.age, 120) - 0.2),
        } | {f"user/{name}": habit(places.trait(name)[meals.business]) for name in HABITS}

    def _range(self) -> np.ndarray:
        """How far from each other the user's places are, against about 10 km."""
        outings, position = self.outings, self.facts.places.position
        here = position[outings.business].astype(np.float64)
        totals = np.stack([np.bincount(outings.row, axis, len(outings)) for axis in here.T], axis=1)
        others = outings.counts[outings.row, None] - 1
        away = np.linalg.norm(totals[outings.row] - here - others * here, axis=1)
        far = np.log((2 + away / np.maximum(others[:, 0], 1)) / 12) * (others[:, 0] > 0)
        return (outings.total(far) / (outings.counts + 2)).astype(np.float32)

    @cached_property
    def matches(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The features that are a product of a user's vector and a restaurant's."""
        found = {}
        for name, taste in self.facts.tastes.items():
            vectors = taste.of(self.users, self.meals)
            for kind, offered in zip(MATCHES, taste.offered, strict=False):
                found[f"{name}/{kind}"] = vectors, offered
        return found

    def lay_out(self, candidates: np.ndarray) -> Layout:
        places = self.facts.places
        positions = places.settled[candidates].swapaxes(1, 2)
        fame = places.trait("popularity/this_year")[candidates]
        return Layout(frozen(positions, np.float32), fame)

    def near(self, candidates: Layout, rows: slice = EVERYONE) -> dict[str, np.ndarray]:
        """`NEARNESS`, for some users with a row of candidates each, or with one row for all."""
        starts = self.outings.starts[_with_end(rows)]
        near = nearness(starts, *self._anchors, candidates.positions, floor=1)
        found = dict(zip(NEARNESS, np.log(near, out=near), strict=False))
        # People travel further for a famous restaurant.
        return found | {NEARNESS[-1]: found["place/district"] * candidates.fame}

    def linked(self, candidates: Columns, rows: slice = EVERYONE) -> np.ndarray:
        """How strongly these users' restaurants are linked to each candidate."""
        visited = self.meals.starts[_with_end(rows)], self.meals.business, self._meal_shares
        return self.facts.links.reach(*visited, candidates, LINK_FLOOR)

    @cached_property
    def _anchors(self) -> tuple[np.ndarray, np.ndarray]:
        """Each outing's position and weights. A quiet or obscure spot says more of where one is."""
        outings, places = self.outings, self.facts.places
        popularity = np.append(places.popularity, OTHER_BUSINESS_POPULARITY)
        telling = (popularity[outings.business.clip(max=self.restaurant_count)] + 5) ** -0.3
        recent = [outings.shares(fading(outings.age, days) * telling) for days in NEARNESS_DAYS]
        weights = recent / (places.crowding[outings.business].T + 0.03) / NEARNESS_FLOOR
        return places.position[outings.business], np.ascontiguousarray(weights)

    @cached_property
    def _meal_shares(self) -> np.ndarray:
        return self.meals.shares(fading(self.meals.age, 60))

    def features(self, candidates: np.ndarray) -> dict[str, np.ndarray]:
        """Every feature of each user with each restaurant in the user's row of `candidates`."""
        places, meals = self.facts.places, self.meals
        traits = places.traits.take(candidates, axis=1)
        found = dict(zip(places.trait_names.tolist(), traits, strict=True))
        for name, (vectors, offered) in self.matches.items():
            found[name] = np.einsum("ucd,ud->uc", offered.take(candidates, axis=0), vectors)
        verdicts = np.where(meals.stars > 0, meals.stars - USUAL_STARS, 0)
        chains = meals.starts, places.chain[meals.business], verdicts
        found["chain/verdict"] = self._look_up(*chains, places.chain[candidates]).clip(-2, 2)
        found["friends/likes"] = np.log1p(self._look_up(*self._friends_likes(), candidates))
        columns = Columns(np.unique(candidates), self.restaurant_count)
        linked = np.take_along_axis(self.linked(columns), columns.places[candidates], axis=1)
        return found | self.near(self.lay_out(candidates)) | {LINKS: np.log(linked)}

    def _friends_likes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        friends = self.facts.friends
        starts, places = runs(friends.starts, self.users, len(friends.friend))
        theirs = self.facts.visits.of(friends.friend[places], FRIENDS_VISITS)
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
