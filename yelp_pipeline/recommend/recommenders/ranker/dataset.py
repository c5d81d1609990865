"""Everything that the ranker reads from a snapshot, as arrays that can be cut off at any day."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core import sql
from yelp_pipeline.core.geo import to_space
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.vectors import normalize_rows
from yelp_pipeline.recommend.lists.state import add_catalogue
from yelp_pipeline.recommend.recommenders.ranker.lsa import LsaEncoder
from yelp_pipeline.restaurants.categories import category_matrix
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.snapshot.tables import Snapshot

TEXT_DAYS = 4 * 365
ATTRIBUTE_BUCKETS, SIGN_BIT = 16, 63


@dataclass(frozen=True)
class InteractionLog:
    """Reviews of any business, and tips, oldest first."""

    user: np.ndarray
    business: np.ndarray
    time: np.ndarray
    """Days since 1970."""
    stars: np.ndarray
    """0 for a tip."""
    text: np.ndarray
    """The row of `RankerDataset.texts`, or -1."""

    def between(self, start: float, stop: float) -> "InteractionLog":
        rows = slice(*np.searchsorted(self.time, [start, stop]))
        return InteractionLog(**{name: column[rows] for name, column in vars(self).items()})


@dataclass(frozen=True)
class RankerDataset:
    log: InteractionLog
    texts: np.ndarray
    friends: csr_array
    """Users by users."""
    metro: np.ndarray
    position: np.ndarray
    """This and `metro` cover every business. The rest cover restaurants, which come first."""
    is_open: np.ndarray
    chain: np.ndarray
    price: np.ndarray
    """From 1 to 4, or NaN."""
    categories: np.ndarray
    attributes: np.ndarray

    @property
    def user_count(self) -> int:
        return self.friends.shape[0]


def read_dataset(
    inputs: StepInputs, profiler: RestaurantProfiler, encoder: LsaEncoder, first: date, last: date
) -> RankerDataset:
    """What `build_state` needs for any day from `first` to `last`."""
    snapshot = inputs.snapshot
    start, stop = map(snapshot.reviews_before, (first - timedelta(TEXT_DAYS), last))
    with_text = start + np.flatnonzero(inputs.tokens.has_text[start:stop])
    listed = category_matrix(snapshot.restaurants["categories"], profiler.vocabulary.categories)
    place = snapshot.businesses[["latitude", "longitude"]].to_numpy(float, na_value=np.nan)
    with snapshot.connect() as connection:
        add_catalogue(connection, last)
        restaurants = connection.sql("""
            SELECT chain, is_open, coalesce(
                try_cast(attributes['RestaurantsPriceRange2'] AS TINYINT)::FLOAT, 'nan') AS price
            FROM restaurants JOIN catalogue USING (business) ORDER BY business""").fetchnumpy()
        return RankerDataset(
            log=_read_log(connection, snapshot, with_text).between(-np.inf, day_number(last)),
            texts=inputs.tokens.map(encoder.vectors, with_text),
            friends=_read_friends(connection, snapshot.user_count),
            metro=snapshot.businesses["metro"].to_numpy(np.int32),
            position=to_space(*place.T).astype(np.float32),
            categories=normalize_rows(listed @ profiler.lsa.categories),
            attributes=_attribute_vectors(connection, snapshot.restaurant_count),
            **restaurants,
        )


def _read_log(
    connection: sql.Connection, snapshot: Snapshot, with_text: np.ndarray
) -> InteractionLog:
    reviews = {name: column.to_numpy() for name, column in snapshot.reviews.items()}
    reviews["text"] = np.full(snapshot.review_count, -1, np.int32)
    reviews["text"][with_text] = np.arange(len(with_text))
    tips = connection.sql("SELECT *, 0::TINYINT AS stars, -1 AS text FROM tips").fetchnumpy()
    columns = {name: np.concatenate([reviews[name], tips[name]]) for name in tips}
    columns["time"] = (columns.pop("date") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    order = np.argsort(columns["time"], kind="stable")
    return InteractionLog(**{name: column[order] for name, column in columns.items()})


def _read_friends(connection: sql.Connection, user_count: int) -> csr_array:
    users, friends = connection.sql("FROM friends").fetchnumpy().values()
    return csr_array((np.ones(len(users), bool), (users, friends)), (user_count, user_count))


def _attribute_vectors(connection: sql.Connection, restaurant_count: int) -> np.ndarray:
    """Signed feature hashing of each restaurant's `attribute=value` pairs."""
    query = """
        SELECT business, md5_number_lower(entry.key || '=' || entry.value)
        FROM (SELECT business, unnest(map_entries(attributes)) AS entry FROM restaurants)
        WHERE entry.value IS NOT NULL"""
    businesses, hashes = connection.sql(query).fetchnumpy().values()
    signs = np.where(hashes >> SIGN_BIT, -1, 1)
    vectors = np.zeros((restaurant_count, ATTRIBUTE_BUCKETS), np.float32)
    np.add.at(vectors, (businesses, hashes % ATTRIBUTE_BUCKETS), signs)
    return normalize_rows(vectors)
