"""What a restaurant is like on a day, whoever asks."""

import numpy as np

from yelp_pipeline.recommend.recommenders.ranker.arrays import centred, group_sums
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

USUAL_STARS = 3.7


def exponential_decay(age: np.ndarray, days: float) -> np.ndarray:
    return np.exp2(age / np.float32(-days))


def popularity_of(reviews: UserVisits, restaurant_count: int) -> np.ndarray:
    """Reviews, each counting half as much after a year. Positive for any reviewed restaurant."""
    return group_sums(
        reviews.business, exponential_decay(reviews.age, 365) + 1e-6, restaurant_count
    )


def age_of(reviews: UserVisits, restaurant_count: int) -> np.ndarray:
    age = np.zeros(restaurant_count, np.float32)
    np.maximum.at(age, reviews.business, reviews.age)
    return age


def describe(
    dataset: RankerDataset, reviews: UserVisits, popularity: np.ndarray, age: np.ndarray
) -> dict[str, np.ndarray]:
    """Traits by name, from every user's reviews of restaurants."""
    count, business = len(popularity), reviews.business
    recent, yearly = exponential_decay(reviews.age, 60), exponential_decay(reviews.age, 365)

    def total(values: np.ndarray | None) -> np.ndarray:
        return group_sums(business, values, count)

    def mean(values: np.ndarray, weights: np.ndarray, doubt: float) -> np.ndarray:
        """Less the mean of all, and shrunk as if `doubt` more reviews had given that."""
        usual = (values * weights).sum() / (weights.sum() + 1e-9)
        return total(weights * (values - usual)) / (total(weights) + doubt)

    branches = group_sums(dataset.chain, popularity > 0, count)[dataset.chain]
    priced = np.isfinite(dataset.price)
    price = centred(np.nan_to_num(dataset.price), dataset.metro[:count], popularity * priced)
    return {
        "popularity/reviews": np.log(total(exponential_decay(reviews.age, 720)) + 0.3),
        # Reviews for each day open, so that a newcomer is not judged by the time before it opened.
        "popularity/this_year": np.log(
            (total(yearly) + 0.3) / (1 - exponential_decay(age + 20, 365))
        ),
        "popularity/lately": np.log((total(recent) + 0.3) / (1 - exponential_decay(age + 20, 60))),
        "newness/age": np.log(age + 10),
        "newness/just_opened": exponential_decay(age, 90),
        "stars/ever": mean(reviews.stars, np.ones_like(yearly), 5),
        "stars/lately": mean(reviews.stars, exponential_decay(reviews.age, 180), 4),
        "visitors/regulars": mean(np.log(reviews.counts[reviews.row]), yearly, 3),
        "chain/branches": np.log(np.maximum(branches, 1)),
        "attributes/price": price * priced,
    }
