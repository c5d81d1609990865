"""Predicted stars and lists from before the split, evaluated on what users did after it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.core.arrays import cumcount, sample
from yelp_pipeline.evaluation.held_out import CUTOFF, HeldOutVisits
from yelp_pipeline.rating.model import RatingModel
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.studies.data import StudyData, count_of, require
from yelp_pipeline.studies.findings import Conclusion

MAX_USERS = 3_000
# The report's name for each of the metrics of a list.
METRICS = {
    "Satisfaction": "satisfaction",
    "Visits": "satisfaction_visits",
    "Diversity": "diversity",
    "List overlap": "list_overlap",
    "Coverage": "coverage",
    "NDCG@10": "ndcg_at_10",
}


@dataclass
class HoldoutSet:
    """The users who came back, or a sample of them, and their later reviews."""

    users: np.ndarray
    metros: np.ndarray
    pairs: tuple[np.ndarray, np.ndarray]
    """The user and the restaurant of each later review."""
    stars: np.ndarray
    visits: HeldOutVisits
    default_lists: np.ndarray
    categories: pa.ChunkedArray
    default_stars: np.ndarray
    """What the default rating model predicts for each of the reviews."""
    description: str

    @classmethod
    @lru_cache(1)
    def of(cls, study: StudyData) -> "HoldoutSet":
        builder = RecommenderModel.load(study.earlier.model_folder("recommender")).builder
        audience, catalogue = builder.state.audience, builder.state.tables["catalogue"]
        placed = np.intersect1d(study.later["user"], audience["user"])
        users = sample(placed, MAX_USERS)
        reviews = study.later[study.later["user"].isin(users)]
        require(int((reviews["stars"] >= LIKED_STARS).sum()), 10, "later reviews with 4 or 5 stars")
        pairs = reviews["user"].to_numpy(), reviews["business"].to_numpy()
        audience, earlier = audience[audience["user"].isin(users)], study.earlier.snapshot.reviews
        visits = HeldOutVisits.from_reviews(
            earlier.query("in_scope"), study.all_later, users, catalogue["is_candidate"].to_numpy()
        )
        return cls(
            audience["user"].to_numpy(),
            audience["metro"].to_numpy(),
            pairs,
            reviews["stars"].to_numpy(),
            visits,
            visits.to_lists(builder.with_size(CUTOFF).make(audience)),
            catalogue["categories"],
            RatingModel.load(study.earlier.model_folder("rating")).stars(*pairs),
            f"{len(reviews):,} reviews from {study.split} on, of known restaurants, "
            f"by {count_of(len(users), len(placed), 'known users')}.",
        )

    def squared_errors(self, predicted: np.ndarray) -> np.ndarray:
        return (predicted - self.stars) ** 2

    def rmse(self, predicted: np.ndarray) -> float:
        return float(self.squared_errors(predicted).mean() ** 0.5)

    def lists(self, ranked: pd.DataFrame) -> np.ndarray:
        """A recommender's own top ten, before any rule or filling up."""
        return self.visits.to_lists(ranked.assign(rank=cumcount(ranked["user"].to_numpy()) + 1))

    def list_metrics(self, lists: np.ndarray) -> dict[str, float]:
        found = self.visits.metrics(lists, self.categories)
        row = {title: found.get(name, np.nan) for title, name in METRICS.items()}
        return row | {"Visits": int(row["Visits"])}

    def compare_errors(self, claim: str, better: np.ndarray, worse: np.ndarray) -> Conclusion:
        """Judge a claim that one prediction of the stars beats another."""
        gains = self.squared_errors(worse) - self.squared_errors(better)
        context = f"RMSE {self.rmse(better):.4f} against {self.rmse(worse):.4f}."
        return Conclusion.on_gains(claim, gains, "Fall in squared error", context)

    def compare_ndcg(self, claim: str, better: np.ndarray, worse: np.ndarray) -> Conclusion:
        first, second = self.visits.ndcg(better), self.visits.ndcg(worse)
        context = f"NDCG@{CUTOFF} {first.mean():.4f} against {second.mean():.4f}."
        return Conclusion.on_gains(claim, first - second, "Gain", context)
