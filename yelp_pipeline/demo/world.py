"""Simulated businesses and users, with the latent variables that drive their behaviour.

Times are seconds since 1970, and positions are km east and north of the metro's centre.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from yelp_pipeline.core.geo import KM_PER_DEGREE
from yelp_pipeline.demo.size import DatasetSize
from yelp_pipeline.demo.words import CUISINES, SECTORS, random_ids, random_names

DAY = 86_400
END = int(np.datetime64("2022-01-20", "s").astype(int))
STATES = "PA", "FL", "TN", "IN", "MO", "LA", "AZ", "NV", "ID", "CA", "NJ"
CHAIN_SHARE, CHAINS_PER_SECTOR = 0.15, 3
CLOSED_SHARE = 0.2
INACTIVE_SHARE, FRIENDLESS_SHARE = 0.02, 0.44
FRIENDSHIPS_PER_USER = 3.7


def power_law_sizes(count: int, total: int) -> np.ndarray:
    """Split a total into `count` parts that shrink by a power law, none of them empty."""
    weights = np.cumsum(np.arange(1, count + 1) ** -0.75)
    return 1 + np.diff(np.round(weights / weights[-1] * (total - count)), prepend=0).astype(int)


def time_at_quantile(size: DatasetSize, quantile: np.ndarray) -> np.ndarray:
    """The time by which this share of all activity has happened. Activity grows linearly."""
    return (END - 1 - size.days * DAY * (1 - np.sqrt(quantile))).astype(np.int64)


class Districts:
    """The neighbourhoods of all metros, in metro order. Each has a city label of its own."""

    def __init__(self, rng: np.random.Generator, size: DatasetSize) -> None:
        restaurants = power_law_sizes(size.metros, size.restaurants)
        self.per_metro = np.ceil(np.sqrt(restaurants) / 2).astype(int)
        self.first = np.cumsum(self.per_metro) - self.per_metro
        self.metro = np.repeat(np.arange(size.metros), self.per_metro)
        radius = np.minimum(3 + self.per_metro / 3, 20)[self.metro, None]
        self.position = rng.uniform(-radius, radius, (len(self.metro), 2))
        # The first half of a metro's districts make up its main city.
        number = np.arange(len(self.metro))
        is_central = number - self.first[self.metro] <= self.per_metro[self.metro] / 2
        cities = random_names(rng, len(number))
        self.city = cities.take(np.where(is_central, self.first[self.metro], number))

    def draw(self, rng: np.random.Generator, total: int) -> np.ndarray:
        """Districts for `total` things, in order, with some in every metro."""
        metro = np.repeat(np.arange(len(self.first)), power_law_sizes(len(self.first), total))
        return np.sort(self.first[metro] + rng.integers(self.per_metro[metro]))


class DemoBusinesses:
    """Restaurants come first, and both kinds are in district order."""

    def __init__(self, rng: np.random.Generator, size: DatasetSize, districts: Districts) -> None:
        counts = size.restaurants, size.other_businesses
        self.count = count = sum(counts)
        self.ids = random_ids(rng, count)
        self.district = np.concatenate([districts.draw(rng, each) for each in counts])
        self.metro = districts.metro[self.district]
        self.position = districts.position[self.district] + rng.normal(0, 0.9, (count, 2))
        self.is_restaurant = np.arange(count) < size.restaurants
        cuisine = (CUISINES * rng.random(count) ** 1.4).astype(int)
        other = rng.integers(CUISINES, len(SECTORS), count)
        self.sector = np.where(self.is_restaurant, cuisine, other)

        is_chain = rng.random(count) < CHAIN_SHARE
        chain = self.sector * CHAINS_PER_SECTOR + rng.integers(CHAINS_PER_SECTOR, size=count)
        brand = np.where(is_chain, count + chain, np.arange(count))
        brands = count + len(SECTORS) * CHAINS_PER_SECTOR
        kinds = [SECTORS[sector]["kinds"] for sector in self.sector]
        signs = [kind[i % len(kind)].title() for kind, i in zip(kinds, brand, strict=True)]
        founders = random_names(rng, brands).take(brand)
        self.names = pc.binary_join_element_wise(founders, pa.array(signs), " ")
        self.price = rng.choice([1, 2, 3, 4], brands, p=[0.42, 0.5, 0.06, 0.02])[brand]
        self.quality = rng.normal(0, 0.55, brands)[brand] - 0.4 * is_chain
        self.popularity = np.ceil(rng.lognormal(1.5 + 0.5 * self.quality, 0.9)).astype(int)

        self.opened = time_at_quantile(size, np.maximum(rng.uniform(-0.8, 0.98, count), 0))
        self.is_open = rng.random(count) > CLOSED_SHARE
        lifetime = np.where(self.is_open, 1, rng.uniform(0.4, 1, count))
        self.closed = self.opened + ((END - self.opened) * lifetime).astype(np.int64)

    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude. The metros lie on a grid, well apart."""
        row, column = np.divmod(self.metro, np.ceil(np.sqrt(self.metro.max() + 1)))
        east, north = self.position.T / KM_PER_DEGREE
        latitude = 32 + 1.5 * row + north
        return latitude, -110 + 3 * column + east / np.cos(np.radians(latitude))


class DemoUsers:
    """Users are in district order, so those with close indices also live close together."""

    def __init__(self, rng: np.random.Generator, size: DatasetSize, districts: Districts) -> None:
        self.count = count = size.users
        self.ids = random_ids(rng, count)
        self.district = districts.draw(rng, count)
        self.metro = districts.metro[self.district]
        self.position = districts.position[self.district] + rng.normal(0, 1, (count, 2))
        self.cuisines = rng.integers(CUISINES, size=(count, 2), dtype=np.int8)
        self.price = rng.choice([1, 2, 3], count, p=[0.35, 0.5, 0.15])
        self.rating_bias = rng.normal(0, 0.45, count)
        self.peak_quantile = rng.random(count)

        writes = rng.random(count) > INACTIVE_SHARE
        # The cap leaves even the most active user of a small metro some restaurants to recommend.
        cap = power_law_sizes(size.metros, size.restaurants)[self.metro] / 5
        activity = np.minimum(rng.lognormal(-1, 1.9, count), cap) * writes
        extra = rng.multinomial(size.reviews - writes.sum(), activity / activity.sum())
        self.reviews = writes + extra
        self.verbosity = rng.lognormal(0, 0.4, count) * (1 + self.reviews) ** 0.12
        self.audience = rng.lognormal(0, 0.8, count) * (1 + self.reviews) ** 0.3
        self.sociability = self.audience * (rng.random(count) > FRIENDLESS_SHARE)

    def friendships(self, rng: np.random.Generator) -> csr_array:
        """A symmetric matrix. Friends mostly live near each other."""
        count = round(self.count * FRIENDSHIPS_PER_USER)
        ends = rng.multinomial(count, self.sociability / self.sociability.sum())
        one = np.repeat(np.arange(self.count, dtype=np.int32), ends)
        nearby = np.arange(count) + rng.laplace(0, count / 100, count).astype(int)
        other = one[nearby % count]
        pairs = one[one != other], other[one != other]
        links = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(self.count, self.count))
        return (links + links.T).tocsr()
