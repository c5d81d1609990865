"""A list for a query that the published rows do not answer, by the rules of the published lists."""

from dataclasses import replace

import numpy as np
import pandas as pd

from yelp_pipeline.core.geo import km_to_nearest
from yelp_pipeline.recommend.lists.rules import apply_rules, count_earlier
from yelp_pipeline.recommend.lookup.catalogue import Catalogue
from yelp_pipeline.recommend.lookup.location import Place, Places
from yelp_pipeline.recommend.lookup.published import ReleaseFiles, Rows, connect
from yelp_pipeline.recommend.lookup.query import MAX_TOP, BadQuery, Query, UnknownUser
from yelp_pipeline.recommend.lookup.sources import ROW, ScoredRows, as_rows, open_source
from yelp_pipeline.recommend.lookup.users import User, Users
from yelp_pipeline.recommend.recommenders.on_request import VISITOR, RequestContext

RECENT_PLACES = 50
# The rules see this many rows of each metro whatever is asked, so a longer list extends a shorter.
DEPTH = 5 * MAX_TOP
NOWHERE = np.empty((0, 3))


class RequestRanker:
    def __init__(self, release: ReleaseFiles) -> None:
        with connect(release) as connection:
            self.users, self.catalogue = Users(connection), Catalogue(connection, release)
            self.places = Places(connection, self.catalogue)
        self.source, rules = open_source(release), release.list_rules
        # Stored rows have their variety already.
        self.variety = rules.variety if isinstance(self.source, ScoredRows) else 0
        self.min_stars = np.float64(rules.min_stars)

    def rank(self, query: Query, user: User, published: Rows, top: int) -> Rows:
        """The list begins with those of the `published` rows that pass the query's filters."""
        catalogue = self.catalogue
        likes = np.unique([catalogue.number(each) for each in query.like]).astype(int)
        place = self._place(query, user, likes)
        passes = catalogue.passing(query) & np.isin(catalogue.metro, place.metros, kind="sort")
        passes[likes] = passes[user.visited[user.visited < len(passes)]] = False
        if query.within_km:
            place, found = self._with_anchors(place, user), np.flatnonzero(passes)
            kms = km_to_nearest(catalogue.position[found], place.anchors)
            passes[found] = kms <= query.within_km

        head = [row for row in published if passes[catalogue.numbers[row["business_id"]]]][:top]
        listed = np.array([catalogue.numbers[row["business_id"]] for row in head], int)
        passes[listed] = False
        wanted, rows = top - len(head), np.empty(0, ROW)
        asked = likes, place.area, place.position, bool(query.category)
        for metro in place.metros:
            if (rows["predicted_stars"] >= self.min_stars).sum() < wanted:
                context = RequestContext(user.number, metro, user.metros[:1] == [metro], *asked)
                businesses = np.flatnonzero(passes & (catalogue.metro == metro))
                earlier = np.append(listed, rows["business"])
                rows = np.append(rows, self._in_metro(context, businesses, earlier, wanted))
        rows = self._low_stars_last(rows)[:wanted]

        positions = catalogue.position[np.append(listed, rows["business"])]
        kms = km_to_nearest(positions, place.anchors).round(1)
        located = zip(head + self._described(rows, user, likes), kms.tolist(), strict=True)
        return [
            row | {"rank": rank, "distance_km": None if np.isnan(km) else km}
            for rank, (row, km) in enumerate(located, 1)
        ]

    def warm_up(self) -> None:
        """Numba loads each compiled function at its first call."""
        first = np.flatnonzero(self.catalogue.passing(Query()))[:1]
        for metro in self.catalogue.metro[first].tolist():
            context = RequestContext(VISITOR, metro, False, first[:0], first[:0])
            self._in_metro(context, first, first[:0], 1)

    def _place(self, query: Query, user: User, likes: np.ndarray) -> Place:
        if query.near:
            return self.places.at_position(*query.near)
        if query.city is not None:
            return self.places.at_city(query.city)
        if len(likes):
            return self.places.at_restaurants(likes)
        if user.metros:
            return Place(user.metros, NOWHERE)
        raise UnknownUser.of(query.user_id, is_known=not user.is_visitor)

    def _with_anchors(self, place: Place, user: User) -> Place:
        if place.anchors is NOWHERE:
            recent = self.source.visited_positions(user.number)[:RECENT_PLACES]
            place = replace(place, anchors=recent)
        if not len(place.anchors):
            cause = "No place with coordinates is known to measure a distance from."
            raise BadQuery(cause, "Give a position.")
        return place

    def _in_metro(
        self, context: RequestContext, businesses: np.ndarray, earlier: np.ndarray, count: int
    ) -> np.ndarray:
        """The best of the `businesses`. The chains of the `earlier` rows count as listed."""
        catalogue = self.catalogue
        if not len(businesses):
            return np.empty(0, ROW)
        rows, cite = self.source.rank(context, businesses)
        if len(rows) < len(businesses):
            rows = np.append(rows, self._popular(np.setdiff1d(businesses, rows["business"])))
        rows = self._low_stars_last(rows)[:DEPTH]

        chains = catalogue.chain[np.append(earlier, rows["business"])]
        branch = count_earlier(np.zeros_like(chains), chains)[len(earlier) :]
        rows = rows[np.argsort(branch, kind="stable")]
        # Someone who names a category wants no other cuisines.
        variety = 0 if context.has_category else self.variety
        if variety and (firsts := np.count_nonzero(branch == 0)):
            ranked = pd.DataFrame({"user": 0, "business": rows["business"][:firsts], "score": 0})
            is_low = rows["predicted_stars"][:firsts] < self.min_stars
            varied = apply_rules(ranked, catalogue.chain, catalogue.cuisine, variety, DEPTH, is_low)
            rows[:firsts] = rows[varied.index]
        return cite(self._low_stars_last(rows)[:count])

    def _popular(self, businesses: np.ndarray) -> np.ndarray:
        popularity, stars = self.catalogue.popularity, self.catalogue.expected_stars
        best = businesses[np.argsort(-popularity[businesses], kind="stable")]
        return as_rows(best, score=popularity[best], predicted_stars=stars[best], source="popular")

    def _low_stars_last(self, rows: np.ndarray) -> np.ndarray:
        return rows[np.argsort(rows["predicted_stars"] < self.min_stars, kind="stable")]

    def _described(self, rows: np.ndarray, user: User, likes: np.ndarray) -> Rows:
        """Word the reasons as `lists/reasons.sql` does, which would take too long per request."""
        texts, described = self.catalogue.texts, []
        for row, values in zip(
            texts.take(rows["business"]).to_pylist(), rows.tolist(), strict=True
        ):
            _, score, stars, source, cited, given = values
            standing, reason = row.pop("standing"), row.pop("popular_reason")
            name = texts["name"][cited].as_py() if cited >= 0 else None
            if source == b"friends" and score >= 2:
                reason = f"{standing}; popular with your friends"
            elif name is not None and cited in likes:
                reason = f"{standing}; like {name}, which you picked"
            elif name is not None and cited not in user.uncitable:
                reason = f"{standing}; like {name}, which you gave {given} stars"
            outcome = {"score": score, "predicted_stars": stars, "source": source.decode()}
            described.append({"rank": 0, **row, **outcome, "reason": reason})
        return described
