"""The registered rating model: a ridge regression on biases and feature interactions.

stars = mean + sum over TERMS of weight * user_feature * business_feature + weight * chain_bias
"""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.arrays import (
    StoredAs,
    load_arrays,
    load_tables,
    save_arrays,
    save_tables,
)
from yelp_pipeline.learning.ids import IdIndex
from yelp_pipeline.learning.inputs import MIN_REVIEWS, StepInputs
from yelp_pipeline.learning.model import Evaluation, FittedModel, Model
from yelp_pipeline.learning.plots import calibration_curve, calibration_plot
from yelp_pipeline.learning.slices import bucket_labels, metro_names, prior_review_counts
from yelp_pipeline.rating.factorisation import predict_als
from yelp_pipeline.rating.features import TERMS, BusinessMetadata, RatingFeatures
from yelp_pipeline.rating.history import RatingHistory

WINDOW = timedelta(days=120)
TARGET_ROWS = 100_000


@dataclass
class FittedRating(FittedModel):
    weights: np.ndarray
    """One for each of the `TERMS`, and a last one for the user's bias for the chain."""

    @classmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        """Regress the stars of past windows on the features as of each window's first day."""
        snapshot, metadata = inputs.snapshot, BusinessMetadata.from_snapshot(inputs.snapshot)
        inputs.count_training_reviews(until)
        settings = inputs.settings.rating
        rows, targets = [np.empty((0, len(TERMS) + 1))], [np.empty(0)]
        for back in range(1, settings.windows + 1):
            start = until - back * WINDOW
            if snapshot.reviews_before(start) < MIN_REVIEWS or sum(map(len, rows)) >= TARGET_ROWS:
                break
            features = RatingFeatures.compute(RatingHistory.before(inputs, start), metadata)
            users, businesses, stars = _window_ratings(inputs, start, start + WINDOW)
            rows.append(features.design_matrix(users, businesses))
            targets.append(stars - features.mean)
        return cls(_fit_ridge(np.concatenate(rows), np.concatenate(targets), settings.prior_rows))

    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        snapshot, ratings = inputs.snapshot, RatingHistory.before(inputs, since)
        users, businesses, stars = _window_ratings(inputs, since, snapshot.as_of)
        if not len(stars) or not len(ratings.stars):
            return Evaluation(np.empty(0), np.empty(0))
        predicted, factorised = both(
            lambda: _features(inputs, ratings).predict(self.weights, users, businesses),
            lambda: predict_als(ratings, users, businesses),
        )
        errors = {
            "": (predicted - stars) ** 2,
            "baseline/": (stars.mean() - stars) ** 2,
            "factorisation/": (factorised - stars) ** 2,
        }
        metrics = {f"{name}rmse": float(np.sqrt(each.mean())) for name, each in errors.items()}
        metrics |= {"mae": float(np.abs(predicted - stars).mean()), "rows": float(len(stars))}
        earlier = prior_review_counts(snapshot, users, since)
        slices = {
            "metro": metro_names(snapshot, businesses),
            "user's reviews": bucket_labels(earlier, (0, 1, 10)),
            "restaurant's reviews": bucket_labels(ratings.by_business()[businesses], (0, 1, 20)),
        }
        mean_predicted, mean_observed, _ = calibration_curve(predicted, stars)
        plots = {"calibration": calibration_plot(mean_predicted, mean_observed, "stars")}
        return Evaluation(-errors[""], -errors["baseline/"], slices, metrics, plots)

    def with_features(self, inputs: StepInputs, day: date | None = None) -> "RatingModel":
        """`day`, if given, is before the as-of date and after the first review."""
        ratings = RatingHistory.before(inputs, day or inputs.snapshot.as_of)
        return RatingModel(self, _features(inputs, ratings), IdIndex.from_snapshot(inputs.snapshot))


@dataclass
class RatingModel(Model):
    name = "rating"
    # The ranker stores a copy of the weights and features, so raise its version with this one.
    features_version = 1
    summary = (
        "The stars that a user would give a restaurant, from earlier stars and what the texts "
        "said, and from its categories and chain. People rate the places that they chose, so it is "
        "optimistic about one that they would never visit."
    )
    score_name = "negated squared error"
    baseline_name = "the mean of the stars"
    example: ClassVar[dict[str, Any]] = {"user_id": "a-user", "business_id": "a-restaurant"}
    required = ("user_id", "business_id")

    fitted_class = FittedRating

    fitted: Annotated[FittedRating, StoredAs("blend")]
    features: Annotated[RatingFeatures, StoredAs("facts")]
    ids: IdIndex

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """Float32 stars for pairs of snapshot numbers, fastest when grouped by user."""
        return self.features.predict(self.fitted.weights, users, businesses)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """An unknown user or business is treated as a new one, with no reviews."""
        stars = self.stars(self.ids.numbers(rows, "user_id"), self.ids.numbers(rows, "business_id"))
        return pd.DataFrame({"predicted_stars": stars}, rows.index, dtype=np.float64)

    def save(self, folder: Path) -> None:
        save_arrays(self, folder, without=["ids"])
        save_tables(self.ids.tables, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return load_arrays(cls, folder, ids=IdIndex(load_tables(folder)))


def _fit_ridge(rows: np.ndarray, targets: np.ndarray, prior_rows: float) -> np.ndarray:
    """Shrinks towards the priors, so that with few rows the model is the sum of the biases."""
    prior = np.array([*TERMS.values(), 0], np.float64)
    # A weight moves half way from its prior to its fit once `prior_rows` have the term.
    scales = ((rows**2).sum(axis=0) + 1e-6) / (np.count_nonzero(rows, axis=0) + 1)
    gram = rows.T @ rows + np.diag(prior_rows * scales)
    return prior + np.linalg.solve(gram, rows.T @ (targets - rows @ prior))


def _features(inputs: StepInputs, ratings: RatingHistory) -> RatingFeatures:
    return RatingFeatures.compute(ratings, BusinessMetadata.from_snapshot(inputs.snapshot))


def _window_ratings(inputs: StepInputs, since: date, until: date) -> tuple[np.ndarray, ...]:
    """The users, businesses and stars of a window's reviews in scope."""
    rows = inputs.snapshot.reviews.iloc[inputs.snapshot.in_scope_between(since, until)]
    return rows["user"].to_numpy(), rows["business"].to_numpy(), rows["stars"].to_numpy(np.float64)
