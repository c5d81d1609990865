"""implicit's alternating least squares (ALS), on visits that count less with age."""

from dataclasses import dataclass

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from yelp_pipeline.core.resources import limits
from yelp_pipeline.recommend.recommenders.scoring import ScoringRecommender


@dataclass
class ALS(ScoringRecommender):
    requirements = ("implicit",)

    user_factors: np.ndarray
    item_factors: np.ndarray

    @classmethod
    def fit(cls, inputs, day, factors=64, regularization=300, alpha=100, half_life_days=180):
        snapshot = inputs.snapshot
        reviews = snapshot.reviews.iloc[snapshot.in_scope_between(None, day)]
        ages = (np.datetime64(day) - reviews["date"]).dt.days.to_numpy(np.float32)
        visits = csr_matrix(
            (0.5 ** (ages / half_life_days), (reviews["user"], reviews["business"])),
            shape=(snapshot.user_count, snapshot.restaurant_count),
        )
        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(
                factors, regularization, alpha, num_threads=limits.threads, random_state=0
            )
            model.fit(visits, show_progress=False)
        return cls(model.user_factors, model.item_factors)

    def score(self, users, businesses):
        # In single precision, a product's last digits would depend on the size of the batch.
        return self.user_factors[users].astype(float) @ self.item_factors[businesses].T
