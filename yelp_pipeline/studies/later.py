"""Stars and lists from before the split, measured on what users did after it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from yelp_pipeline.evaluation import ranking
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.rating.model import RatingModel
from yelp_pipeline.recommend.evaluate import category_vectors, to_lists
from yelp_pipeline.recommend.lists.fill import LIST_LENGTH
from yelp_pipeline.recommend.lists.rules import places
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.studies.case import Case, extent, need, sample
from yelp_pipeline.studies.findings import Verdict

MAX_USERS = 3_000


@dataclass
class Later:
    """The users who came back, or a sample of them, and their later reviews."""

    audience: pd.DataFrame
    reviews: pd.DataFrame
    stars: csr_array
    default_model: RecommenderModel
    default_stars: np.ndarray
    """What the default rating model predicts for each of the reviews."""
    description: str

    @classmethod
    def of(cls, case: Case) -> Self:
        model = RecommenderModel.load(case.earlier.model_folder("recommender"))
        placed = np.intersect1d(case.later["user"], model.audience["user"])
        users = sample(placed, MAX_USERS)
        reviews = case.later[case.later["user"].isin(users)]
        need(int((reviews["stars"] >= LIKED).sum()), 10, "later reviews with 4 or 5 stars")
        reviewers, businesses = reviews["user"].to_numpy(), reviews["business"].to_numpy()
        cells = np.searchsorted(users, reviewers), businesses
        shape = len(users), case.earlier.snapshot.restaurant_count
        return cls(
            model.audience[model.audience["user"].isin(users)],
            reviews,
            csr_array((reviews["stars"], cells), shape),
            model,
            RatingModel.load(case.earlier.model_folder("rating")).stars(reviewers, businesses),
            f"{len(reviews):,} reviews from {case.split} on, of known restaurants, "
            f"by {extent(len(users), len(placed), 'known users')}.",
        )

    @property
    def users(self) -> np.ndarray:
        return self.audience["user"].to_numpy()

    @property
    def metros(self) -> np.ndarray:
        return self.audience["metro"].to_numpy()

    @property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        return self.reviews["user"].to_numpy(), self.reviews["business"].to_numpy()

    def squared_errors(self, predicted: np.ndarray) -> np.ndarray:
        return (predicted - self.reviews["stars"].to_numpy()) ** 2

    def lists(self, ranked: pd.DataFrame) -> np.ndarray:
        """A recommender's own top ten, before any rule or filling up."""
        ranked = ranked.assign(rank=places(ranked["user"].to_numpy()) + 1)
        return to_lists(self.users, pa.Table.from_pandas(ranked))

    def default_lists(self) -> np.ndarray:
        return to_lists(self.users, self.default_model.builder.make(self.audience))

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        """For each user who liked something."""
        liked = self.stars >= LIKED
        some = liked.count_nonzero(axis=1) > 0
        return ranking.ndcg(lists[some], liked[some])

    def diversity(self, lists: np.ndarray) -> np.ndarray:
        return ranking.diversity(lists, category_vectors(self.default_model.builder.state))

    def measure(self, lists: np.ndarray) -> dict[str, float]:
        given = ranking.satisfaction(lists, self.stars)
        candidates = self.default_model.builder.state.column("catalogue", "is_candidate").sum()
        return {
            "Satisfaction": _mean(given),
            "Visits": len(given),
            "Diversity": _mean(self.diversity(lists)),
            "List overlap": _mean(ranking.list_overlap(lists)),
            "Coverage": ranking.coverage(lists, candidates),
            f"NDCG@{LIST_LENGTH}": _mean(self.ndcg(lists)),
        }

    def on_errors(self, claim: str, better: np.ndarray, worse: np.ndarray) -> Verdict:
        """Judge a claim that one prediction of the stars beats another."""
        first, second = self.squared_errors(better), self.squared_errors(worse)
        context = f"RMSE {first.mean() ** 0.5:.4f} against {second.mean() ** 0.5:.4f}."
        return Verdict.on_gains(claim, second - first, "Fall in squared error", context)

    def on_lists(self, claim: str, better: np.ndarray, worse: np.ndarray) -> Verdict:
        first, second = self.ndcg(better), self.ndcg(worse)
        context = f"NDCG@{LIST_LENGTH} {first.mean():.4f} against {second.mean():.4f}."
        return Verdict.on_gains(claim, first - second, "Gain", context)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
