"""Who goes where and when, and what they make of it."""

from dataclasses import dataclass

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.demo.size import Size
from yelp_pipeline.demo.world import DAY, END, Businesses, Districts, People, moment

PIECE = 100_000
RESTAURANT_SHARE, TRAVEL_SHARE = 0.676, 0.03
NEARBY_OPTIONS, METRO_OPTIONS = 2, 3
REDRAWS = 3
STAR_SHARES = 0.153, 0.078, 0.099, 0.208, 0.462
MEAN_SENTENCES, MOST_SENTENCES = 8.85, 70


@dataclass
class Visits:
    user: np.ndarray
    business: np.ndarray
    time: np.ndarray
    stars: np.ndarray


class Town:
    """Everyone and everything, and the choice of where to go."""

    def __init__(self, random: np.random.Generator, size: Size) -> None:
        self.size = size
        self.districts = districts = Districts(random, size)
        self.businesses = businesses = Businesses(random, size, districts)
        self.people = People(random, size, districts)
        # A business holds tickets by its fame, and those of an area lie side by side.
        self.tickets = np.repeat(np.arange(businesses.count), businesses.fame)
        area = ~businesses.is_restaurant * len(districts.metro) + businesses.district
        self.first_ticket = np.searchsorted(
            area[self.tickets], np.arange(2 * len(districts.metro) + 1)
        )

    def visit(self, random: np.random.Generator, counts: np.ndarray) -> Visits:
        """The given number of visits for each person, in no order."""
        user = np.repeat(np.arange(self.people.count), counts)
        pieces = np.split(user, range(PIECE, len(user), PIECE))
        work = zip(random.spawn(len(pieces)), pieces, strict=True)
        business, time = np.hstack(list(parallel_map(lambda each: self.outings(*each), work)))

        pleasure = self.businesses.quality[business] + self.people.generosity[user]
        pleasure += 0.4 * self.is_to_taste(user, business) + random.normal(0, 0.8, len(user))
        stars = 1 + np.digitize(pleasure, np.quantile(pleasure, np.cumsum(STAR_SHARES)[:-1]))
        order = random.permutation(len(user))
        return Visits(user[order], business[order], time[order], stars.astype(np.int8)[order])

    def outings(self, random: np.random.Generator, user: np.ndarray) -> np.ndarray:
        """A row of businesses and a row of times. Few people review a place twice."""
        spread = 0.08 * np.log1p(self.people.reviews[user])
        quantile = random.normal(self.people.heyday[user], spread)
        time = moment(self.size, np.abs((quantile + 1) % 2 - 1))  # reflected into 0..1
        dines = random.random(len(user)) < RESTAURANT_SHARE
        business = self.choose(random, user, time, dines)
        for _ in range(REDRAWS):
            _, first = np.unique(user * self.businesses.count + business, return_index=True)
            again = np.delete(np.arange(len(user)), first)
            business[again] = self.choose(random, user[again], time[again], dines[again])

        opened, closed = self.businesses.opened[business], self.businesses.closed[business]
        in_time = (opened <= time) & (time < closed)
        return np.stack([business, np.where(in_time, time, random.integers(opened, closed))])

    def choose(
        self, random: np.random.Generator, user: np.ndarray, time: np.ndarray, dines: np.ndarray
    ) -> np.ndarray:
        """The most appealing of a few options: open, near, to the person's taste and purse, new."""
        people, businesses = self.people, self.businesses
        options = self.options(random, user, dines)
        offset = businesses.position.take(options, axis=0) - people.position[user]
        age = time - businesses.opened[options]
        appeal = (
            1.6 * self.is_to_taste(user, options)
            - 0.8 * np.log1p(np.hypot(offset[..., 0], offset[..., 1]))
            - 0.4 * np.abs(businesses.price[options] - people.price[user])
            + 1.0 * (age < 120 * DAY)
            - 100 * ((age < 0) | (time >= businesses.closed[options]))
        )
        best = np.argmax(appeal + random.gumbel(size=options.shape), axis=0)
        return options[best, np.arange(len(user))]

    def options(
        self, random: np.random.Generator, user: np.ndarray, dines: np.ndarray
    ) -> np.ndarray:
        """A column of businesses for each outing, drawn by fame from the district and the metro."""
        districts = self.districts
        anywhere = random.integers(len(districts.metro), size=len(user))
        district = np.where(
            random.random(len(user)) < TRAVEL_SHARE, anywhere, self.people.district[user]
        )
        metro, kind = districts.metro[district], ~dines * len(districts.metro)
        first = kind + districts.first[metro]
        wide = self.first_ticket[np.stack([first, first + districts.per_metro[metro]])]
        near = self.first_ticket[np.stack([kind + district, kind + district + 1])]
        near = np.where(near[0] < near[1], near, wide)
        start, stop = np.stack([near] * NEARBY_OPTIONS + [wide] * METRO_OPTIONS, axis=1)
        return self.tickets[start + (random.random(start.shape) * (stop - start)).astype(int)]

    def is_to_taste(self, user: np.ndarray, business: np.ndarray) -> np.ndarray:
        trade, (first, second) = self.businesses.trade[business], self.people.cuisines[user].T
        return (trade == first) | (trade == second)

    def lengths(self, random: np.random.Generator, visits: Visits) -> np.ndarray:
        """Sentences per review. Regulars and the disappointed write more."""
        urge = self.people.wordiness[visits.user] * (1.4 - 0.1 * visits.stars)
        urge *= random.lognormal(0, 0.5, len(urge))
        sentences = 1 + random.poisson(urge * (MEAN_SENTENCES - 1) / urge.mean())
        return np.minimum(sentences, MOST_SENTENCES).astype(np.int8)

    def votes(self, random: np.random.Generator, visits: Visits, lengths: np.ndarray) -> np.ndarray:
        """Rows of useful, funny and cool votes, by following, length and age."""
        reach = self.people.following[visits.user] * lengths
        reach *= 1 - 0.5 * np.exp((visits.time - END) / (7 * DAY))
        reach /= reach.mean()
        return np.stack(
            [random.poisson(mean * reach).astype(np.int32) for mean in (1.1, 0.3, 0.45)]
        )
