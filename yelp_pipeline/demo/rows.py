"""The rows of the five files, with the official 2022 columns, a slice at a time."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.demo.size import DatasetSize
from yelp_pipeline.demo.text import TextGenerator
from yelp_pipeline.demo.visits import VisitSimulator
from yelp_pipeline.demo.words import SECTORS, random_ids, random_names
from yelp_pipeline.demo.world import DAY, END, STATES
from yelp_pipeline.ingest.tables import COMPLIMENTS, VOTES

WEEK = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
AMENITIES = (
    "BusinessAcceptsCreditCards RestaurantsTakeOut RestaurantsDelivery OutdoorSeating GoodForKids"
)
# In the official file, most friends are people who have no row in it.
EXTERNAL_IDS_PER_USER, EXTERNAL_FRIENDS = 3, 46
CHECKINS_PER_REVIEW = 1.9
ELITE_SHARE = 0.046

MAP = pa.map_(pa.string(), pa.string())
ArrowColumns = dict[str, pa.Array | np.ndarray]


class RowGenerator:
    def __init__(self, rng: np.random.Generator, size: DatasetSize) -> None:
        self.simulator = simulator = VisitSimulator(rng, size)
        self.text = TextGenerator(rng, size.rare_words)
        self.reviews = reviews = simulator.visit(rng, simulator.users.reviews)
        self.lengths = simulator.lengths(rng, reviews)
        self.votes = simulator.votes(rng, reviews, self.lengths)
        activity = simulator.users.reviews + 1
        self.tips = simulator.visit(rng, rng.multinomial(size.tips, activity / activity.sum()))
        self.friends = simulator.users.friendships(rng)
        self.external_ids = random_ids(rng, EXTERNAL_IDS_PER_USER * size.users)

        self.review_count = np.bincount(reviews.business, minlength=simulator.businesses.count)
        self.business_stars = np.bincount(reviews.business, reviews.stars, len(self.review_count))
        self.user_stars = np.bincount(reviews.user, reviews.stars, size.users)
        self.user_votes = [np.bincount(reviews.user, each, size.users) for each in self.votes]
        self.first_seen = np.full(size.users, END - 1)
        for visits in reviews, self.tips:
            np.minimum.at(self.first_seen, visits.user, visits.time)
        prominence = simulator.users.audience * simulator.users.reviews
        self.is_elite = prominence > np.quantile(prominence, 1 - ELITE_SHARE)
        self.mean_sociability = simulator.users.sociability.mean()
        self.coordinates = simulator.businesses.coordinates()

    def business(self, rng: np.random.Generator, part: slice) -> ArrowColumns:
        businesses = self.simulator.businesses
        district, count = businesses.district[part], self.review_count[part]
        numbers = pa.array(rng.integers(1, 9999, len(count))).cast(pa.string())
        streets = random_names(rng, len(count))
        stars = np.where(count, self.business_stars[part] / np.maximum(count, 1), 3)
        sectors = zip(businesses.sector[part], businesses.is_restaurant[part], strict=True)
        return {
            "business_id": businesses.ids[part],
            "name": businesses.names[part],
            "address": pc.binary_join_element_wise(numbers, streets, "St", " "),
            "city": self.simulator.districts.city.take(district),
            "state": np.take(STATES, businesses.metro[part], mode="wrap"),
            "postal_code": (10_000 + district).astype(str),
            "latitude": self.coordinates[0][part].round(7),
            "longitude": self.coordinates[1][part].round(7),
            "stars": np.round(2 * stars) / 2,
            "review_count": count,
            "is_open": businesses.is_open[part].astype(int),
            "attributes": pa.array([attributes(rng, p) for p in businesses.price[part]], MAP),
            "categories": pa.array([categories(rng, *each) for each in sectors]),
            "hours": pa.array([hours(rng) for _ in count], MAP),
        }

    def review(self, rng: np.random.Generator, part: slice) -> ArrowColumns:
        business, stars = self.reviews.business[part], self.reviews.stars[part]
        sectors = self.simulator.businesses.sector[business]
        return {
            "review_id": random_ids(rng, len(stars)),
            "user_id": self.simulator.users.ids.take(self.reviews.user[part]),
            "business_id": self.simulator.businesses.ids.take(business),
            "stars": stars.astype(float),
            **dict(zip(VOTES, self.votes[:, part], strict=True)),
            "text": self.text.write(rng, stars, sectors, self.lengths[part]),
            "date": self.reviews.time[part].astype("datetime64[s]"),
        }

    def user(self, rng: np.random.Generator, part: slice) -> ArrowColumns:
        users = self.simulator.users
        count, popularity = users.reviews[part], users.audience[part] * users.reviews[part] / 40
        joined = self.first_seen[part] - rng.integers(300 * DAY, size=len(count))
        stars = self.user_stars[part] / np.maximum(count, 1)
        elite = np.full(len(count), "", object)
        is_elite = self.is_elite[part]
        elite[is_elite] = [elite_years(rng, each) for each in self.first_seen[part][is_elite]]
        return {
            "user_id": users.ids[part],
            "name": random_names(rng, len(count)),
            "review_count": count,
            "yelping_since": joined.astype("datetime64[s]"),
            **{name: self.user_votes[row][part].astype(int) for row, name in enumerate(VOTES)},
            "elite": elite,
            "friends": self.friend_lists(rng, part),
            "fans": rng.poisson(popularity),
            "average_stars": pa.array(stars.round(2), mask=count == 0),
            **{name: rng.poisson(popularity) for name in COMPLIMENTS},
        }

    def friend_lists(self, rng: np.random.Generator, part: slice) -> pa.Array:
        users, known = self.simulator.users, self.friends[part]
        counts = rng.poisson(users.sociability[part] * EXTERNAL_FRIENDS / self.mean_sociability)
        external = self.external_ids.take(rng.integers(len(self.external_ids), size=counts.sum()))
        internal = join_groups(users.ids.take(known.indices), np.diff(known.indptr))
        halves = internal, join_groups(external, counts)
        both = pc.ascii_trim(pc.binary_join_element_wise(*halves, ", "), ", ")
        return pc.if_else(pc.equal(both, ""), "None", both)

    def tip(self, rng: np.random.Generator, part: slice) -> ArrowColumns:
        business, stars = self.tips.business[part], self.tips.stars[part]
        sectors = self.simulator.businesses.sector[business]
        return {
            "user_id": self.simulator.users.ids.take(self.tips.user[part]),
            "business_id": self.simulator.businesses.ids.take(business),
            "text": self.text.write(rng, stars, sectors, np.ones(len(stars), int)),
            "date": self.tips.time[part].astype("datetime64[s]"),
            "compliment_count": rng.poisson(0.02, len(stars)),
        }

    def checkin(self, rng: np.random.Generator, part: slice) -> ArrowColumns:
        businesses = self.simulator.businesses
        counts = rng.poisson(CHECKINS_PER_REVIEW * self.review_count[part])
        business = np.repeat(np.arange(businesses.count)[part], counts)
        times = rng.integers(businesses.opened[business], businesses.closed[business])
        times = (np.sort(business * END + times) % END).astype("datetime64[s]")
        return {
            "business_id": businesses.ids[part].filter(counts > 0),
            "date": join_groups(pa.array(times).cast(pa.string()), counts[counts > 0]),
        }


def join_groups(values: pa.Array, counts: np.ndarray) -> pa.Array:
    """Join each group of `counts` consecutive values into one comma-separated string."""
    return pc.binary_join(pa.ListArray.from_arrays(np.r_[0, np.cumsum(counts)], values), ", ")


def categories(rng: np.random.Generator, sector: int, is_restaurant: bool) -> str:
    main, *further = SECTORS[sector]["categories"].split(", ")
    chosen = [main, *(each for each in further if rng.random() < 0.6)]
    return ", ".join(chosen + ["Restaurants"] * int(is_restaurant))


def attributes(rng: np.random.Generator, price: int) -> dict[str, str] | None:
    """Python literals in strings, as Yelp writes them."""
    if rng.random() < 0.09:
        return None
    return {
        "RestaurantsPriceRange2": str(price),
        "WiFi": "u'free'" if rng.random() < 0.5 else "u'no'",
        "BusinessParking": str({kind: rng.random() < 0.4 for kind in ("garage", "street", "lot")}),
        **{name: str(rng.random() < 0.6) for name in AMENITIES.split() if rng.random() < 0.8},
    }


def hours(rng: np.random.Generator) -> dict[str, str] | None:
    opens = rng.integers(6, 13)
    return dict.fromkeys(WEEK.split(), f"{opens}:0-{opens + 11}:0") if rng.random() < 0.85 else None


def elite_years(rng: np.random.Generator, first_seen: int) -> str:
    """The official file writes the year 2020 as `20,20`."""
    first = time.gmtime(first_seen).tm_year
    years = range(first, min(first + int(rng.integers(1, 9)), 2022))
    return ",".join(map(str, years)).replace("2020", "20,20")
