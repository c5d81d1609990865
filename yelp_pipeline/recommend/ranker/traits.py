"""What a restaurant is like on a day, whoever asks."""

import numpy as np

from yelp_pipeline.recommend.ranker.records import Records
from yelp_pipeline.recommend.ranker.vectors import centred, sums
from yelp_pipeline.recommend.ranker.visits import Visits

USUAL_STARS = 3.7


def halving(age: np.ndarray, days: float) -> np.ndarray:
    return np.exp2(age / np.float32(-days))


def popularity_of(reviews: Visits, restaurant_count: int) -> np.ndarray:
    """Reviews, each counting half as much after a year. Positive for any reviewed restaurant."""
    return sums(reviews.business, halving(reviews.age, 365) + 1e-6, restaurant_count)


def age_of(reviews: Visits, restaurant_count: int) -> np.ndarray:
    age = np.zeros(restaurant_count, np.float32)
    np.maximum.at(age, reviews.business, reviews.age)
    return age


def describe(
    records: Records, reviews: Visits, popularity: np.ndarray, age: np.ndarray
) -> dict[str, np.ndarray]:
    """Traits by name, from every user's reviews of restaurants."""
    count, business = len(popularity), reviews.business
    recent, yearly = halving(reviews.age, 60), halving(reviews.age, 365)

    def total(values: np.ndarray | None) -> np.ndarray:
        return sums(business, values, count)

    def mean(values: np.ndarray, weights: np.ndarray, doubt: float) -> np.ndarray:
        """Less the mean of all, and shrunk as if `doubt` more reviews had given that."""
        usual = (values * weights).sum() / (weights.sum() + 1e-9)
        return total(weights * (values - usual)) / (total(weights) + doubt)

    branches = sums(records.chain, popularity > 0, count)[records.chain]
    priced = np.isfinite(records.price)
    price = centred(np.nan_to_num(records.price), records.metro[:count], popularity * priced)
    return {
        "popularity/reviews": np.log(total(halving(reviews.age, 720)) + 0.3),
        # Reviews for each day open, so that a newcomer is not judged by the time before it opened.
        "popularity/this_year": np.log((total(yearly) + 0.3) / (1 - halving(age + 20, 365))),
        "popularity/lately": np.log((total(recent) + 0.3) / (1 - halving(age + 20, 60))),
        "newness/age": np.log(age + 10),
        "newness/just_opened": halving(age, 90),
        "stars/ever": mean(reviews.stars, np.ones_like(yearly), 5),
        "stars/lately": mean(reviews.stars, halving(reviews.age, 180), 4),
        "visitors/regulars": mean(np.log(reviews.counts[reviews.row]), yearly, 3),
        "chain/branches": np.log(np.maximum(branches, 1)),
        "attributes/price": price * priced,
    }
