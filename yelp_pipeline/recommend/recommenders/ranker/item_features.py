"""The features of a restaurant that are the same for every user. Both stages use them all."""

import numpy as np

from yelp_pipeline.learning.weighting import exponential_decay, group_means
from yelp_pipeline.recommend.recommenders.ranker.arrays import EPSILON, centre_by_metro, group_sums
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits
from yelp_pipeline.snapshot.tables import LIKED_STARS

# Half-lives, in days.
TWO_YEARS, YEAR, HALF_YEAR, QUARTER, TWO_MONTHS = 720, 365, 180, 90, 60
# Added to counts and ages, so that a new restaurant's logarithms and rates are not extreme.
PRIOR_REVIEWS, PRIOR_DAYS_OPEN, PRIOR_AGE = 0.3, 20, 10
MIN_REVIEW_WEIGHT = 1e-6
# A review comes from a local if its author had reviewed in that metro this many days earlier.
LOCAL_AFTER_DAYS = 14
# Only the versions that were trained with these still use them. The start of the data cuts the age
# off, so a weight for it that is learned from a short history does not hold for later days.
RETIRED_FEATURES = {"newness/age"}


def popularity_of(reviews: UserVisits, restaurant_count: int) -> np.ndarray:
    """The count of reviews, with a half-life of a year. It is positive if there is any review."""
    weights = exponential_decay(reviews.age, YEAR) + MIN_REVIEW_WEIGHT
    return group_sums(reviews.business, weights, restaurant_count)


def item_features(
    dataset: RankerDataset, reviews: UserVisits, popularity: np.ndarray, age: np.ndarray
) -> dict[str, np.ndarray]:
    """A value for each restaurant, by feature name. `age` is the days since its first review.

    `reviews` has a row for each user in each metro.
    """
    count = len(popularity)
    half_lives = TWO_YEARS, YEAR, HALF_YEAR, TWO_MONTHS
    decay = {days: exponential_decay(reviews.age, days) for days in half_lives}

    def total(values: np.ndarray) -> np.ndarray:
        return group_sums(reviews.business, values, count)

    def log_review_rate(half_life: int, counted: np.ndarray | bool = True) -> np.ndarray:
        """Reviews per day open, so that the time before a restaurant opened does not count."""
        exposure = 1 - exponential_decay(age + PRIOR_DAYS_OPEN, half_life)
        return np.log((total(decay[half_life] * counted) + PRIOR_REVIEWS) / exposure)

    def excess(values: np.ndarray, weights: np.ndarray, damping: float) -> np.ndarray:
        """The difference from the global mean, as if `damping` more reviews had given that."""
        global_mean = (values * weights).sum() / (weights.sum() + EPSILON)
        return group_means(reviews.business, values - global_mean, count, damping, weights)

    branches = group_sums(dataset.chain, popularity > 0, count)[dataset.chain]
    priced = np.isfinite(dataset.price)
    price = centre_by_metro(
        np.nan_to_num(dataset.price), dataset.metro[:count], popularity * priced
    )
    reviewer_activity = np.log(reviews.counts[reviews.row])
    # Lists go to people who come back to a metro, and they choose other places than tourists do.
    oldest = reviews.age[reviews.indptr[reviews.row + 1] - 1]
    is_local = oldest - reviews.age > LOCAL_AFTER_DAYS
    return {
        "popularity/reviews": np.log(total(decay[TWO_YEARS]) + PRIOR_REVIEWS),
        "popularity/this_year": log_review_rate(YEAR),
        "popularity/lately": log_review_rate(TWO_MONTHS),
        "popularity/likes": log_review_rate(HALF_YEAR, reviews.stars >= LIKED_STARS),
        "locals/reviews": log_review_rate(HALF_YEAR, is_local),
        "locals/share": excess(is_local, decay[YEAR], damping=4),
        "newness/age": np.log(age + PRIOR_AGE),
        "newness/just_opened": exponential_decay(age, QUARTER),
        "stars/ever": excess(reviews.stars, np.ones_like(reviews.age), damping=5),
        "stars/lately": excess(reviews.stars, decay[HALF_YEAR], damping=4),
        "stars/five": excess(reviews.stars == 5, decay[YEAR], damping=5),
        "visitors/regulars": excess(reviewer_activity, decay[YEAR], damping=3),
        "chain/branches": np.log(np.maximum(branches, 1)),
        "attributes/price": price * priced,
    }
