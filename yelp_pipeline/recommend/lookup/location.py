"""Where a look-up is: its metros, the area that the ranker sees, and what distances are from."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.core.geo import km_to_nearest, to_space
from yelp_pipeline.recommend.lookup.catalogue import Catalogue
from yelp_pipeline.recommend.lookup.query import BadQuery

MAX_KM_TO_METRO = 100
# A city is an area and not a point, so this many of its most popular restaurants stand for it.
CITY_RESTAURANTS = 128


@dataclass(frozen=True)
class Place:
    metros: list[int]
    """In order of preference."""
    anchors: np.ndarray
    """The positions that distances are from. A distance is to the nearest of them."""
    area: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    position: np.ndarray | None = None
    """This and `area` are those of `RequestContext`."""


class Places:
    def __init__(self, connection: sql.Connection, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._is_located = np.isfinite(catalogue.position).all(axis=1)
        self._located = np.flatnonzero(self._is_located & (catalogue.metro >= 0))
        self._positions = catalogue.position[self._located]
        metros = "SELECT DISTINCT metro, metro_name FROM catalogue WHERE metro >= 0 ORDER BY metro"
        self._metro_names = dict(connection.sql(metros).fetchall())
        self._cities = defaultdict(list)
        for city, state, members in connection.sql("""
            SELECT city, coalesce(state, ''), list(business) FROM catalogue
            WHERE metro >= 0 AND city IS NOT NULL GROUP BY ALL""").fetchall():
            for name in {_normalised(city), _normalised(city + state)}:
                self._cities[name].append(np.array(members))

    def at_position(self, latitude: float, longitude: float) -> Place:
        """In the metro of the nearest restaurant."""
        if not len(self._located):
            raise BadQuery("No restaurant in this release has coordinates.", "Give a city.")
        position = to_space(latitude, longitude)
        nearest = self._located[[(self._positions @ position).argmax()]]
        [km] = km_to_nearest(self._catalogue.position[nearest], position[None])
        [metro] = self._catalogue.metro[nearest].tolist()
        if km > MAX_KM_TO_METRO:
            raise BadQuery(
                f"The nearest restaurant to {latitude}, {longitude} is {km:,.0f} km away, "
                f"in {self._metro_names[metro]}.",
                "Give the latitude first, and a negative longitude for the west.",
            )
        return Place([metro], position[None], nearest, position)

    def at_city(self, city: str) -> Place:
        """In the metro with the most restaurants in a city, given as "Name" or "Name, State"."""
        if not (found := self._cities.get(_normalised(city))):
            fix = f"The largest metros are: {'; '.join([*self._metro_names.values()][:12])}."
            raise BadQuery(f"No restaurant is in a city called {city!r}.", fix)
        metro, members = self._in_commonest_metro(np.concatenate(found))
        positions = self._catalogue.position[members]
        centre = np.median(positions, axis=0, keepdims=True) if len(members) else positions
        by_popularity = members[np.lexsort((members, -self._catalogue.popularity[members]))]
        return Place([metro], centre, by_popularity[:CITY_RESTAURANTS])

    def at_restaurants(self, businesses: np.ndarray) -> Place:
        metro, members = self._in_commonest_metro(businesses)
        return Place([metro], self._catalogue.position[members])

    def _in_commonest_metro(self, businesses: np.ndarray) -> tuple[int, np.ndarray]:
        """The metro that has most of these restaurants, and its ones that have coordinates."""
        metros = self._catalogue.metro[businesses]
        metro = int(np.bincount(metros).argmax())
        return metro, businesses[(metros == metro) & self._is_located[businesses]]


def _normalised(label: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label).lower()))
