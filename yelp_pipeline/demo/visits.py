"""Simulates visits with a multinomial logit choice model, and their stars and votes."""

from dataclasses import dataclass

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.demo.size import DatasetSize
from yelp_pipeline.demo.world import (
    DAY,
    END,
    DemoBusinesses,
    DemoUsers,
    Districts,
    time_at_quantile,
)

CHUNK_SIZE = 100_000
RESTAURANT_SHARE, TRAVEL_SHARE = 0.676, 0.03
NEARBY_OPTIONS, METRO_OPTIONS = 2, 3
REDRAWS = 3
STAR_SHARES = 0.153, 0.078, 0.099, 0.208, 0.462
MEAN_SENTENCES, MAX_SENTENCES = 8.85, 70


@dataclass
class DemoVisits:
    user: np.ndarray
    business: np.ndarray
    time: np.ndarray
    stars: np.ndarray


class VisitSimulator:
    """Holds the users and the businesses, and samples visits between them."""

    def __init__(self, rng: np.random.Generator, size: DatasetSize) -> None:
        self.size = size
        self.districts = districts = Districts(rng, size)
        self.businesses = businesses = DemoBusinesses(rng, size, districts)
        self.users = DemoUsers(rng, size, districts)
        # Each business is repeated by its popularity, so a uniform draw from an area is weighted.
        self.sampling_table = np.repeat(np.arange(businesses.count), businesses.popularity)
        area = ~businesses.is_restaurant * len(districts.metro) + businesses.district
        areas = np.arange(2 * len(districts.metro) + 1)
        self.area_start = np.searchsorted(area[self.sampling_table], areas)

    def visit(self, rng: np.random.Generator, counts: np.ndarray) -> DemoVisits:
        """The given number of visits for each user, in no order."""
        user = np.repeat(np.arange(self.users.count), counts)
        chunks = np.split(user, range(CHUNK_SIZE, len(user), CHUNK_SIZE))
        work = zip(rng.spawn(len(chunks)), chunks, strict=True)
        business, time = np.hstack(list(parallel_map(lambda each: self.sample_visits(*each), work)))

        latent = self.businesses.quality[business] + self.users.rating_bias[user]
        latent += 0.4 * self.likes_cuisine(user, business) + rng.normal(0, 0.8, len(user))
        thresholds = np.quantile(latent, np.cumsum(STAR_SHARES)[:-1])
        stars = 1 + np.digitize(latent, thresholds).astype(np.int8)
        order = rng.permutation(len(user))
        return DemoVisits(*(each[order] for each in (user, business, time, stars)))

    def sample_visits(self, rng: np.random.Generator, user: np.ndarray) -> np.ndarray:
        """Returns a row of businesses and a row of times. Repeat visits are mostly redrawn."""
        spread = 0.08 * np.log1p(self.users.reviews[user])
        quantile = rng.normal(self.users.peak_quantile[user], spread)
        time = time_at_quantile(self.size, np.abs((quantile + 1) % 2 - 1))  # reflected into 0..1
        dining = rng.random(len(user)) < RESTAURANT_SHARE
        business = self.choose(rng, user, time, dining)
        for _ in range(REDRAWS):
            _, first = np.unique(user * self.businesses.count + business, return_index=True)
            again = np.delete(np.arange(len(user)), first)
            business[again] = self.choose(rng, user[again], time[again], dining[again])

        opened, closed = self.businesses.opened[business], self.businesses.closed[business]
        in_time = (opened <= time) & (time < closed)
        return np.stack([business, np.where(in_time, time, rng.integers(opened, closed))])

    def choose(
        self, rng: np.random.Generator, user: np.ndarray, time: np.ndarray, dining: np.ndarray
    ) -> np.ndarray:
        """Pick the candidate of highest utility, from cuisine, distance, price and novelty."""
        users, businesses = self.users, self.businesses
        options = self.options(rng, user, dining)
        offset = businesses.position.take(options, axis=0) - users.position[user]
        age = time - businesses.opened[options]
        utility = (
            1.6 * self.likes_cuisine(user, options)
            - 0.8 * np.log1p(np.hypot(offset[..., 0], offset[..., 1]))
            - 0.4 * np.abs(businesses.price[options] - users.price[user])
            + 1.0 * (age < 120 * DAY)
            - 100 * ((age < 0) | (time >= businesses.closed[options]))
        )
        best = np.argmax(utility + rng.gumbel(size=options.shape), axis=0)
        return options[best, np.arange(len(user))]

    def options(self, rng: np.random.Generator, user: np.ndarray, dining: np.ndarray) -> np.ndarray:
        """A column of candidates for each visit, drawn by popularity from district and metro."""
        districts = self.districts
        anywhere = rng.integers(len(districts.metro), size=len(user))
        travels = rng.random(len(user)) < TRAVEL_SHARE
        district = np.where(travels, anywhere, self.users.district[user])
        metro, kind = districts.metro[district], ~dining * len(districts.metro)
        first = kind + districts.first[metro]
        wide = self.area_start[np.stack([first, first + districts.per_metro[metro]])]
        near = self.area_start[np.stack([kind + district, kind + district + 1])]
        near = np.where(near[0] < near[1], near, wide)
        start, stop = np.stack([near] * NEARBY_OPTIONS + [wide] * METRO_OPTIONS, axis=1)
        return self.sampling_table[start + (rng.random(start.shape) * (stop - start)).astype(int)]

    def likes_cuisine(self, user: np.ndarray, business: np.ndarray) -> np.ndarray:
        sector, (first, second) = self.businesses.sector[business], self.users.cuisines[user].T
        return (sector == first) | (sector == second)

    def lengths(self, rng: np.random.Generator, visits: DemoVisits) -> np.ndarray:
        """Sentences per review. Active users and low ratings give longer reviews."""
        rate = self.users.verbosity[visits.user] * (1.4 - 0.1 * visits.stars)
        rate *= rng.lognormal(0, 0.5, len(rate))
        sentences = 1 + rng.poisson(rate * (MEAN_SENTENCES - 1) / rate.mean())
        return np.minimum(sentences, MAX_SENTENCES).astype(np.int8)

    def votes(
        self, rng: np.random.Generator, visits: DemoVisits, lengths: np.ndarray
    ) -> np.ndarray:
        """Rows of useful, funny and cool votes, which grow with audience, length and age."""
        reach = self.users.audience[visits.user] * lengths
        reach *= 1 - 0.5 * np.exp((visits.time - END) / (7 * DAY))
        reach /= reach.mean()
        return np.stack([rng.poisson(mean * reach).astype(np.int32) for mean in (1.1, 0.3, 0.45)])
