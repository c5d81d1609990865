"""What the ratings and texts before a day say of each user and business."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from yelp_pipeline.core.parallel import both
from yelp_pipeline.rating.biases import Biases, fit_biases
from yelp_pipeline.rating.ratings import Ratings
from yelp_pipeline.rating.traits import Traits

USER_FACTS = ("one", "bias", "new", "activity", "above_words", "one_stars", "discernment", "crowds")
BUSINESS_FACTS = ("one", "bias", "new", "expected", "trend", "traffic", "size")

OPINION_SHARE = 0.5
TREND_DAYS, TRAFFIC_DAYS = 120, 90


@dataclass
class Facts:
    """A row for each user or business by number, and a last one, -1, for any that is unknown."""

    mean: np.ndarray
    users: np.ndarray
    businesses: np.ndarray
    chain: np.ndarray
    visits: np.ndarray
    """A sorted key for each user and chain that they have rated, and a last one above them all."""
    fondness: np.ndarray
    """For each visit, how much more the user liked that chain than the biases explain."""

    @classmethod
    def of(cls, ratings: Ratings, traits: Traits) -> Self:
        # Stars are coarse and everyone uses them differently, so the text is a second witness.
        values = ratings.stars + OPINION_SHARE * (ratings.opinion - ratings.stars)
        reviews, chain = ratings.by_business(), np.append(traits.chain, traits.chain.max() + 1)
        keys = visit_keys(ratings.user, chain[ratings.business])
        biases, distinct = both(
            lambda: fit_biases(ratings, values, _known_traits(traits, chain, reviews)),
            lambda: np.unique(keys, return_inverse=True, return_counts=True),
        )
        surprise = values - biases.of(ratings.user, ratings.business)

        businesses = _business_facts(ratings, biases, surprise, reviews)
        users = _user_facts(ratings, biases, surprise, businesses["size"])
        visits, visit, times = distinct
        return cls(
            np.array([biases.mean]),
            np.stack([users[name] for name in USER_FACTS], axis=1, dtype=np.float32),
            np.stack([businesses[name] for name in BUSINESS_FACTS], axis=1, dtype=np.float32),
            np.where(reviews > 0, chain, chain[-1]),
            np.append(visits, np.iinfo(np.int64).max),
            np.append(np.bincount(visit, surprise) / (times + 2), 0).astype(np.float32),
        )

    def fondness_for(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        keys = visit_keys(users, self.chain[businesses])
        places = np.searchsorted(self.visits, keys)
        return np.where(self.visits[places] == keys, self.fondness[places], 0)


def visit_keys(users: np.ndarray, chains: np.ndarray) -> np.ndarray:
    return users.astype(np.int64) << 32 | chains


def _known_traits(traits: Traits, chain: np.ndarray, reviews: np.ndarray) -> sparse.csr_array:
    """The traits, size and branches of each business that has a review. The others have none."""
    branches = np.bincount(chain, reviews > 0)[chain]
    sizes = 3 * np.log(np.column_stack([reviews, branches]).clip(1))
    padded = sparse.vstack([traits.matrix, sparse.csr_array((1, traits.matrix.shape[1]))])
    return sparse.diags_array(reviews > 0, dtype=float) @ sparse.hstack([padded, sizes], "csr")


def _business_facts(
    ratings: Ratings, biases: Biases, surprise: np.ndarray, reviews: np.ndarray
) -> dict[str, np.ndarray]:
    def above_usual(counts: np.ndarray) -> np.ndarray:
        """Relative, so that it means the same as the data grows. A newcomer counts as usual."""
        logs = np.log1p(counts)
        return np.where(reviews > 0, logs - np.average(logs, weights=reviews), 0)

    recent = ratings.recency(TREND_DAYS)
    return {
        "one": np.ones(len(reviews)),
        "bias": biases.business,
        "new": reviews == 0,
        "expected": biases.expected,
        "trend": ratings.by_business(recent * surprise) / (ratings.by_business(recent) + 6),
        "traffic": above_usual(ratings.by_business(ratings.recency(TRAFFIC_DAYS))),
        "size": above_usual(reviews),
    }


def _user_facts(
    ratings: Ratings, biases: Biases, surprise: np.ndarray, sizes: np.ndarray
) -> dict[str, np.ndarray]:
    reviews, one_star = ratings.by_user(), ratings.stars == 1

    def shrunk_mean(values: np.ndarray, shrinkage: float) -> np.ndarray:
        return ratings.by_user(values) / (reviews + shrinkage)

    return {
        "one": np.ones(len(reviews)),
        "bias": biases.user,
        "new": reviews == 0,
        "activity": np.log1p(reviews),
        "above_words": shrunk_mean(ratings.stars - ratings.opinion, 7),
        "one_stars": shrunk_mean(one_star - one_star.mean(), 5),
        # Whether they tell good places from bad more sharply than most, and prefer busy ones.
        "discernment": shrunk_mean(surprise * biases.business[ratings.business], 10),
        "crowds": shrunk_mean(surprise * sizes[ratings.business], 20),
    }
