"""A release's restaurants as arrays by number, and the filters on them."""

from difflib import get_close_matches

import numpy as np

from yelp_pipeline.core import sql
from yelp_pipeline.core.geo import to_space
from yelp_pipeline.recommend.lists.fill import set_allowed
from yelp_pipeline.recommend.lookup.published import DETAILS, ReleaseFiles
from yelp_pipeline.recommend.lookup.query import MINUTES_PER_DAY, WEEKDAYS, BadQuery, Query

# The price is read from the attributes, which the snapshots of older releases have too.
NUMBERS = """
    SELECT catalogue.metro, chain, cuisine, popularity, expected_stars,
        business IN (SELECT business FROM allowed) AS is_allowed,
        coalesce(catalogue.latitude, 'nan') AS latitude,
        coalesce(catalogue.longitude, 'nan') AS longitude,
        coalesce(try_cast(attributes['RestaurantsPriceRange2'] AS FLOAT), 'nan') AS price
    FROM catalogue JOIN businesses USING (business) ORDER BY business"""
CATEGORIES = """
    SELECT min(name), list(business)
    FROM (SELECT business, unnest(categories) AS name FROM catalogue) GROUP BY lower(name)"""


class Catalogue:
    """The connection has the views of `add_list_views`."""

    def __init__(self, connection: sql.Connection, release: ReleaseFiles) -> None:
        set_allowed(connection, "FROM catalogue", release.excluded, rules=release.list_rules)
        sql.add_view(connection, "businesses", release.lookup("snapshot") / "businesses.parquet")
        columns = connection.sql(NUMBERS).fetchnumpy()
        self.metro, self.chain, self.cuisine = (columns[k] for k in ("metro", "chain", "cuisine"))
        self.popularity, self.expected_stars = columns["popularity"], columns["expected_stars"]
        self.position = to_space(columns["latitude"], columns["longitude"])
        self._is_allowed, self._price = columns["is_allowed"], columns["price"]

        texts = f"SELECT {DETAILS}, standing, popular_reason FROM catalogue ORDER BY business"
        self.texts = connection.sql(texts).to_arrow_table().combine_chunks()
        self.numbers = {each: at for at, each in enumerate(self.texts["business_id"].to_pylist())}
        for each in release.manifest.deleted:
            self.numbers.pop(each, None)
        self._categories = {
            name.lower(): (name, np.array(members))
            for name, members in connection.sql(CATEGORIES).fetchall()
        }

        connection.execute("SET VARIABLE weekdays = ?", [WEEKDAYS])
        hours = connection.sql(sql.script(__file__, "hours")).fetchnumpy()
        self._hours = np.full((len(WEEKDAYS), 2, len(self.metro)), np.nan, np.float32)
        for at, name in enumerate(("opens", "closes")):
            self._hours[hours["weekday"], at, hours["business"]] = hours[name]

    def number(self, business_id: str) -> int:
        if business_id in self.numbers and self.metro[self.numbers[business_id]] >= 0:
            return self.numbers[business_id]
        raise BadQuery(f"No metro has a restaurant with the id {business_id!r}.", "Check the id.")

    def passing(self, query: Query) -> np.ndarray:
        """A mask of what may be listed, but for distance. An unknown value passes no filter."""
        mask = self._is_allowed.copy()
        if query.category:
            members = np.concatenate([self._members(each) for each in query.category])
            mask &= np.bincount(members, minlength=len(mask)) > 0
        if query.max_price:
            mask &= self._price <= query.max_price
        if query.open_at is not None:
            day, minute = divmod(query.open_at, MINUTES_PER_DAY)
            mask &= self._is_open(day, minute) | self._is_open(day - 1, minute + MINUTES_PER_DAY)
        mask[[self.numbers[each] for each in query.exclude if each in self.numbers]] = False
        return mask

    def _is_open(self, day: int, minute: int) -> np.ndarray:
        opens, closes = self._hours[day]
        return (opens <= minute) & (minute < closes)

    def _members(self, category: str) -> np.ndarray:
        if (key := category.strip().lower()) in self._categories:
            return self._categories[key][1]
        closest = (self._categories[k][0] for k in get_close_matches(key, self._categories, 3, 0))
        fix = f"The closest are: {', '.join(closest)}."
        raise BadQuery(f"No restaurant has the category {category!r}.", fix)
