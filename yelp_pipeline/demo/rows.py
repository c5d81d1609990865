"""The rows of the five files, with the official 2022 columns, a slice at a time."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.demo.prose import Prose
from yelp_pipeline.demo.size import Size
from yelp_pipeline.demo.visits import Town
from yelp_pipeline.demo.words import TRADES, invented_ids, invented_names
from yelp_pipeline.demo.world import DAY, END, STATES
from yelp_pipeline.ingest.tables import COMPLIMENTS, VOTES

WEEK = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
AMENITIES = (
    "BusinessAcceptsCreditCards RestaurantsTakeOut RestaurantsDelivery OutdoorSeating GoodForKids"
)
# In the official file, most friends are people who have no row in it.
STRANGERS_PER_USER, STRANGE_FRIENDS = 3, 46
CHECKINS_PER_REVIEW = 1.9
ELITE_SHARE = 0.046

Columns = dict[str, pa.Array | np.ndarray]


class Rows:
    def __init__(self, random: np.random.Generator, size: Size) -> None:
        self.town = town = Town(random, size)
        self.prose = Prose(random, size.rare_words)
        self.reviews = reviews = town.visit(random, town.people.reviews)
        self.lengths = town.lengths(random, reviews)
        self.votes = town.votes(random, reviews, self.lengths)
        keenness = town.people.reviews + 1
        self.tips = town.visit(random, random.multinomial(size.tips, keenness / keenness.sum()))
        self.friends = town.people.friendships(random)
        self.strangers = invented_ids(random, STRANGERS_PER_USER * size.users)

        self.review_count = np.bincount(reviews.business, minlength=town.businesses.count)
        self.business_stars = np.bincount(reviews.business, reviews.stars, town.businesses.count)
        self.user_stars = np.bincount(reviews.user, reviews.stars, size.users)
        self.user_votes = [np.bincount(reviews.user, each, size.users) for each in self.votes]
        self.first_seen = np.full(size.users, END - 1)
        for visits in reviews, self.tips:
            np.minimum.at(self.first_seen, visits.user, visits.time)
        standing = town.people.following * town.people.reviews
        self.is_elite = standing > np.quantile(standing, 1 - ELITE_SHARE)
        self.mean_sociability = town.people.sociability.mean()
        self.coordinates = town.businesses.coordinates()

    def business(self, random: np.random.Generator, part: slice) -> Columns:
        businesses = self.town.businesses
        district, count = businesses.district[part], self.review_count[part]
        numbers = pa.array(random.integers(1, 9999, len(count))).cast(pa.string())
        streets = invented_names(random, len(count))
        stars = np.where(count, self.business_stars[part] / np.maximum(count, 1), 3)
        trades = zip(businesses.trade[part], businesses.is_restaurant[part], strict=True)
        return {
            "business_id": businesses.ids[part],
            "name": businesses.names[part],
            "address": pc.binary_join_element_wise(numbers, streets, "St", " "),
            "city": self.town.districts.city.take(district),
            "state": np.take(STATES, businesses.metro[part], mode="wrap"),
            "postal_code": (10_000 + district).astype(str),
            "latitude": self.coordinates[0][part].round(7),
            "longitude": self.coordinates[1][part].round(7),
            "stars": np.round(2 * stars) / 2,
            "review_count": count,
            "is_open": businesses.is_open[part].astype(int),
            "attributes": mapping([attributes(random, price) for price in businesses.price[part]]),
            "categories": pa.array([categories(random, *each) for each in trades]),
            "hours": mapping([hours(random) for _ in count]),
        }

    def review(self, random: np.random.Generator, part: slice) -> Columns:
        business, stars = self.reviews.business[part], self.reviews.stars[part]
        trades = self.town.businesses.trade[business]
        return {
            "review_id": invented_ids(random, len(stars)),
            "user_id": self.town.people.ids.take(self.reviews.user[part]),
            "business_id": self.town.businesses.ids.take(business),
            "stars": stars.astype(float),
            **dict(zip(VOTES, self.votes[:, part], strict=True)),
            "text": self.prose.write(random, stars, trades, self.lengths[part]),
            "date": self.reviews.time[part].astype("datetime64[s]"),
        }

    def user(self, random: np.random.Generator, part: slice) -> Columns:
        people = self.town.people
        count, fame = people.reviews[part], people.following[part] * people.reviews[part] / 40
        joined = self.first_seen[part] - random.integers(300 * DAY, size=len(count))
        stars = self.user_stars[part] / np.maximum(count, 1)
        elite = np.full(len(count), "", object)
        is_elite = self.is_elite[part]
        elite[is_elite] = [elite_years(random, each) for each in self.first_seen[part][is_elite]]
        return {
            "user_id": people.ids[part],
            "name": invented_names(random, len(count)),
            "review_count": count,
            "yelping_since": joined.astype("datetime64[s]"),
            **{name: self.user_votes[row][part].astype(int) for row, name in enumerate(VOTES)},
            "elite": elite,
            "friends": self.friend_lists(random, part),
            "fans": random.poisson(fame),
            "average_stars": pa.array(stars.round(2), mask=count == 0),
            **{name: random.poisson(fame) for name in COMPLIMENTS},
        }

    def friend_lists(self, random: np.random.Generator, part: slice) -> pa.Array:
        people, known = self.town.people, self.friends[part]
        counts = random.poisson(people.sociability[part] * STRANGE_FRIENDS / self.mean_sociability)
        strangers = self.strangers.take(random.integers(len(self.strangers), size=counts.sum()))
        halves = (
            listed(people.ids.take(known.indices), np.diff(known.indptr)),
            listed(strangers, counts),
        )
        both = pc.ascii_trim(pc.binary_join_element_wise(*halves, ", "), ", ")
        return pc.if_else(pc.equal(both, ""), "None", both)

    def tip(self, random: np.random.Generator, part: slice) -> Columns:
        business, stars = self.tips.business[part], self.tips.stars[part]
        trades = self.town.businesses.trade[business]
        return {
            "user_id": self.town.people.ids.take(self.tips.user[part]),
            "business_id": self.town.businesses.ids.take(business),
            "text": self.prose.write(random, stars, trades, np.ones(len(stars), int)),
            "date": self.tips.time[part].astype("datetime64[s]"),
            "compliment_count": random.poisson(0.02, len(stars)),
        }

    def checkin(self, random: np.random.Generator, part: slice) -> Columns:
        businesses = self.town.businesses
        counts = random.poisson(CHECKINS_PER_REVIEW * self.review_count[part])
        business = np.repeat(np.arange(businesses.count)[part], counts)
        times = random.integers(businesses.opened[business], businesses.closed[business])
        times = (np.sort(business * END + times) % END).astype("datetime64[s]")
        return {
            "business_id": businesses.ids[part].filter(counts > 0),
            "date": listed(pa.array(times).cast(pa.string()), counts[counts > 0]),
        }


def listed(values: pa.Array, counts: np.ndarray) -> pa.Array:
    """Runs of the values, each as one string with commas."""
    return pc.binary_join(pa.ListArray.from_arrays(np.r_[0, np.cumsum(counts)], values), ", ")


def mapping(rows: list[dict[str, str] | None]) -> pa.Array:
    return pa.array(rows, pa.map_(pa.string(), pa.string()))


def categories(random: np.random.Generator, trade: int, is_restaurant: bool) -> str:
    main, *further = TRADES[trade]["categories"].split(", ")
    chosen = [main, *(each for each in further if random.random() < 0.6)]
    return ", ".join(chosen + ["Restaurants"] * int(is_restaurant))


def attributes(random: np.random.Generator, price: int) -> dict[str, str] | None:
    """Python literals in strings, as Yelp writes them."""
    if random.random() < 0.09:
        return None
    return {
        "RestaurantsPriceRange2": str(price),
        "WiFi": "u'free'" if random.random() < 0.5 else "u'no'",
        "BusinessParking": str(
            {kind: random.random() < 0.4 for kind in ("garage", "street", "lot")}
        ),
        **{name: str(random.random() < 0.6) for name in AMENITIES.split() if random.random() < 0.8},
    }


def hours(random: np.random.Generator) -> dict[str, str] | None:
    opens = random.integers(6, 13)
    return (
        dict.fromkeys(WEEK.split(), f"{opens}:0-{opens + 11}:0") if random.random() < 0.85 else None
    )


def elite_years(random: np.random.Generator, first_seen: int) -> str:
    """The official file writes the year 2020 as `20,20`."""
    first = time.gmtime(first_seen).tm_year
    years = range(first, min(first + int(random.integers(1, 9)), 2022))
    return ",".join(map(str, years)).replace("2020", "20,20")
