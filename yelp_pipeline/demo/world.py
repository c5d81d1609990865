"""The businesses and the people, with the hidden traits that drive what they do.

Times are seconds since 1970, and positions are km east and north of the metro's centre.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from yelp_pipeline.core.geo import KM_PER_DEGREE
from yelp_pipeline.demo.size import Size
from yelp_pipeline.demo.words import CUISINES, TRADES, invented_ids, invented_names

DAY = 86_400
END = int(np.datetime64("2022-01-20", "s").astype(int))
STATES = "PA", "FL", "TN", "IN", "MO", "LA", "AZ", "NV", "ID", "CA", "NJ"
CHAIN_SHARE, CHAINS_PER_TRADE = 0.15, 3
CLOSED_SHARE = 0.2
SILENT_SHARE, FRIENDLESS_SHARE = 0.02, 0.44
FRIENDSHIPS_PER_USER = 3.7


def shares(count: int, total: int) -> np.ndarray:
    """Cut a total into ever smaller parts, none of them empty."""
    weights = np.cumsum(np.arange(1, count + 1) ** -0.75)
    return 1 + np.diff(np.round(weights / weights[-1] * (total - count)), prepend=0).astype(int)


def moment(size: Size, quantile: np.ndarray) -> np.ndarray:
    """The time by which this share of all activity has happened; it grows steadily."""
    return (END - 1 - size.days * DAY * (1 - np.sqrt(quantile))).astype(np.int64)


class Districts:
    """The neighbourhoods of all metros, in metro order. Each has a city label of its own."""

    def __init__(self, random: np.random.Generator, size: Size) -> None:
        self.per_metro = np.ceil(np.sqrt(shares(size.metros, size.restaurants)) / 2).astype(int)
        self.first = np.cumsum(self.per_metro) - self.per_metro
        self.metro = np.repeat(np.arange(size.metros), self.per_metro)
        radius = np.minimum(3 + self.per_metro / 3, 20)[self.metro, None]
        self.position = random.uniform(-radius, radius, (len(self.metro), 2))
        # The first half of a metro's districts make up its main city.
        number = np.arange(len(self.metro))
        is_central = number - self.first[self.metro] <= self.per_metro[self.metro] / 2
        cities = invented_names(random, len(number))
        self.city = cities.take(np.where(is_central, self.first[self.metro], number))

    def draw(self, random: np.random.Generator, total: int) -> np.ndarray:
        """Districts for `total` things, in order, with some in every metro."""
        metro = np.repeat(np.arange(len(self.first)), shares(len(self.first), total))
        return np.sort(self.first[metro] + random.integers(self.per_metro[metro]))


class Businesses:
    """Restaurants come first, and both kinds are in district order."""

    def __init__(self, random: np.random.Generator, size: Size, districts: Districts) -> None:
        counts = size.restaurants, size.other_businesses
        self.count = count = sum(counts)
        self.ids = invented_ids(random, count)
        self.district = np.concatenate([districts.draw(random, each) for each in counts])
        self.metro = districts.metro[self.district]
        self.position = districts.position[self.district] + random.normal(0, 0.9, (count, 2))
        self.is_restaurant = np.arange(count) < size.restaurants
        cuisine = (CUISINES * random.random(count) ** 1.4).astype(int)
        other = random.integers(CUISINES, len(TRADES), count)
        self.trade = np.where(self.is_restaurant, cuisine, other)

        is_chain = random.random(count) < CHAIN_SHARE
        chain = (
            count + self.trade * CHAINS_PER_TRADE + random.integers(CHAINS_PER_TRADE, size=count)
        )
        brand = np.where(is_chain, chain, np.arange(count))
        brands = count + len(TRADES) * CHAINS_PER_TRADE
        kinds = [TRADES[trade]["kinds"] for trade in self.trade]
        signs = [
            kind[number % len(kind)].title() for kind, number in zip(kinds, brand, strict=True)
        ]
        founders = invented_names(random, brands).take(brand)
        self.names = pc.binary_join_element_wise(founders, pa.array(signs), " ")
        self.price = random.choice([1, 2, 3, 4], brands, p=[0.42, 0.5, 0.06, 0.02])[brand]
        self.quality = random.normal(0, 0.55, brands)[brand] - 0.4 * is_chain
        self.fame = np.ceil(random.lognormal(1.5 + 0.5 * self.quality, 0.9)).astype(int)

        self.opened = moment(size, np.maximum(random.uniform(-0.8, 0.98, count), 0))
        self.is_open = random.random(count) > CLOSED_SHARE
        lifetime = np.where(self.is_open, 1, random.uniform(0.4, 1, count))
        self.closed = self.opened + ((END - self.opened) * lifetime).astype(np.int64)

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude. The metros lie on a grid, well apart."""
        row, column = np.divmod(self.metro, np.ceil(np.sqrt(self.metro.max() + 1)))
        east, north = self.position.T / KM_PER_DEGREE
        latitude = 32 + 1.5 * row + north
        return latitude, -110 + 3 * column + east / np.cos(np.radians(latitude))


class People:
    """In district order, so that neighbours in the arrays are neighbours in town."""

    def __init__(self, random: np.random.Generator, size: Size, districts: Districts) -> None:
        self.count = count = size.users
        self.ids = invented_ids(random, count)
        self.district = districts.draw(random, count)
        self.metro = districts.metro[self.district]
        self.position = districts.position[self.district] + random.normal(0, 1, (count, 2))
        self.cuisines = random.integers(CUISINES, size=(count, 2), dtype=np.int8)
        self.price = random.choice([1, 2, 3], count, p=[0.35, 0.5, 0.15])
        self.generosity = random.normal(0, 0.45, count)
        self.heyday = random.random(count)

        writes = random.random(count) > SILENT_SHARE
        # The cap leaves even the keenest reviewer of a small metro something to be recommended.
        cap = shares(size.metros, size.restaurants)[self.metro] / 5
        zeal = np.minimum(random.lognormal(-1, 1.9, count), cap) * writes
        self.reviews = writes + random.multinomial(size.reviews - writes.sum(), zeal / zeal.sum())
        self.wordiness = random.lognormal(0, 0.4, count) * (1 + self.reviews) ** 0.12
        self.following = random.lognormal(0, 0.8, count) * (1 + self.reviews) ** 0.3
        self.sociability = self.following * (random.random(count) > FRIENDLESS_SHARE)

    def friendships(self, random: np.random.Generator) -> csr_array:
        """A symmetric matrix. Friends mostly live near each other."""
        count = round(self.count * FRIENDSHIPS_PER_USER)
        ends = random.multinomial(count, self.sociability / self.sociability.sum())
        one = np.repeat(np.arange(self.count, dtype=np.int32), ends)
        nearby = np.arange(count) + random.laplace(0, count / 100, count).astype(int)
        other = one[nearby % count]
        pairs = one[one != other], other[one != other]
        links = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(self.count, self.count))
        return (links + links.T).tocsr()
