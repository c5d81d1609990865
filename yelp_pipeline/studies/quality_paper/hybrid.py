"""`quality_hybrid` under each of the paper's configurations."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from yelp_pipeline.recommend.recommenders.quality_hybrid.estimator import RatingEstimator
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import (
    HybridOptions,
    ReviewSignals,
    quality_weights,
)
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.studies.data import StudyData, count_of
from yelp_pipeline.studies.held_out import HoldoutSet

# The paper uses TextBlob, and gives every restaurant of a cluster the same estimate.
PAPER = HybridOptions(opinion="textblob", restaurant_offsets=False)
MAX_USERS = 40_000


@dataclass
class TrainingData:
    """The earlier ratings of some users, with their opinions and the quality of their reviews."""

    ratings: UserRatings
    values: dict[str, np.ndarray]
    """The stars and the opinion of each rating."""
    quality: np.ndarray
    description: str

    @classmethod
    def read(
        cls, study: StudyData, ratings: UserRatings, options: HybridOptions, description: str
    ) -> Self:
        quality = study.earlier.review_scores["quality"].to_numpy()[ratings.reviews]
        values = ReviewSignals.read(study.earlier, ratings, options).values
        return cls(ratings, values, quality, description)

    def narrowed(self, tested: np.ndarray, limit: int) -> "TrainingData":
        ratings, kept, description = _narrow(self.ratings, tested, limit)
        values = {name: each[kept] for name, each in self.values.items()}
        return TrainingData(ratings, values, self.quality[kept], description)

    def fit(self, clusters: np.ndarray, options: HybridOptions) -> RatingEstimator:
        signals = ReviewSignals(self.values, quality_weights(self.quality, options))
        return RatingEstimator.fit(self.ratings, signals, clusters, clusters.max() + 1, options)

    def share_dropped(self, options: HybridOptions) -> float:
        return float(np.mean(quality_weights(self.quality, options) == 0))


@lru_cache(1)
def training_data(study: StudyData) -> TrainingData:
    """Cached between experiments, because TextBlob is slow."""
    ratings, _, description = _narrow(study.earlier_ratings, HoldoutSet.of(study).users, MAX_USERS)
    return TrainingData.read(study, ratings, PAPER, description)


def _narrow(
    ratings: UserRatings, tested: np.ndarray, limit: int
) -> tuple[UserRatings, np.ndarray, str]:
    """The ratings of the tested users and the most active others, and which rows those are."""
    counts = np.diff(ratings.indptr)
    priority = np.where(np.isin(np.arange(len(counts)), tested), np.inf, counts)
    chosen = np.isin(np.arange(len(counts)), np.argsort(-priority, kind="stable")[:limit])
    kept = chosen[ratings.users]
    narrowed = replace(
        ratings,
        indptr=np.concatenate([[0], np.cumsum(counts * chosen)]),
        businesses=ratings.businesses[kept],
        stars=ratings.stars[kept],
        reviews=ratings.reviews[kept],
    )
    sizes = int(np.count_nonzero(counts * chosen)), int(np.count_nonzero(counts))
    return narrowed, kept, count_of(*sizes, "users")
