"""Reading a snapshot.

Rows are numbered from 0, and a row's number is its position in its table, so NumPy can index by it.

businesses  business, business_id, name, address, city, state, latitude, longitude, is_open,
            categories, attributes, metro, price, hours. Restaurants come first, in order of id.
            Each business has a review or a tip before the as-of date, and each restaurant a review.
            Unknown counts as open. Metros are numbered by size, and -1 is one with no known place.
users       user, user_id, yelping_since, elite, dismissals (a count). In order of id.
reviews     review, review_id, user, business, stars, date, votes, in_scope, batch_id. In order of
            date and id. Those out of scope, of other businesses, still describe their authors.
            `votes` sums the vote fields that the source has, and is NULL if it has none.
            `fingerprint` changes with any of the review's values, and `text_id` finds its text.
texts       review, text. A view of the segments: every text in scope, and the newest of the others.
tips        user, business, date.
friends     user, friend. As each user lists them, and only friends who wrote a review or a tip.
metros      metro, name, latitude, longitude, restaurants.
"""

from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import read_json
from yelp_pipeline.snapshot.segments import segment_files

LIKED_STARS = 4
"""A review with at least this many stars is positive, and its author liked the restaurant."""


def define_macros(connection: sql.Connection) -> sql.Connection:
    """Define the SQL macros `is_liked(stars)` and `chain_name(name)`."""
    return connection.execute(sql.script(__file__, "macros").format(liked_stars=LIKED_STARS))


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        summary = read_json(folder / "snapshot.json")
        self.as_of = date.fromisoformat(summary["as_of"])
        self.restaurant_count: int = summary["restaurants"]
        self.user_count: int = summary["users"]
        self.review_count: int = summary["reviews"]

    def connect(self) -> sql.Connection:
        """A connection with the macros, a view of each table, and `restaurants`: those in scope."""
        connection = sql.add_views(define_macros(sql.connect()), self.folder)
        in_scope = f"FROM businesses WHERE business < {self.restaurant_count}"
        connection.execute(f"CREATE TEMP VIEW restaurants AS {in_scope}")
        if segments := segment_files(self.folder):
            connection.execute(f"""CREATE TEMP VIEW texts AS SELECT review, text
                FROM {sql.parquet(*segments)} JOIN reviews USING (text_id)
                WHERE text IS NOT NULL""")
        return connection

    def column(self, name: str, table: str = "reviews") -> np.ndarray:
        """A column of numbers that few steps need, with -1 for NULL."""
        values = pq.read_table(self.folder / f"{table}.parquet", columns=[name])[name]
        return (values.fill_null(-1) if values.null_count else values).to_numpy()

    @cached_property
    def reviews(self) -> pd.DataFrame:
        """Every column but the ids, with NaN for unknown votes."""
        columns = ["user", "business", "stars", "date", "votes", "in_scope"]
        reviews = pd.read_parquet(self.folder / "reviews.parquet", columns=columns)
        return reviews.astype({"votes": np.float32})

    @cached_property
    def businesses(self) -> pd.DataFrame:
        """Every column but the maps, which would be millions of Python objects."""
        columns = "COLUMNS(lambda name: name NOT IN ('attributes', 'hours'))"
        return self.connect().sql(f"SELECT {columns} FROM businesses").df()

    @property
    def restaurants(self) -> pd.DataFrame:
        return self.businesses.iloc[: self.restaurant_count]

    def reviews_before(self, day: date) -> int:
        """How many reviews precede the day. They are the first rows of `reviews`."""
        return int(np.searchsorted(self.reviews["date"].to_numpy(), np.datetime64(day)))

    def in_scope_between(self, since: date | None, until: date) -> np.ndarray:
        """The numbers of the reviews in scope from `since` up to, and not including, `until`."""
        start, stop = self.reviews_before(since) if since else 0, self.reviews_before(until)
        return start + np.flatnonzero(self.reviews["in_scope"].to_numpy()[start:stop])
