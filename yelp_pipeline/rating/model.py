"""The registered rating model."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.parallel import both, parallel_map
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.ids import IdIndex
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.model import MIN_REVIEWS, Evaluation, Model, count_training_reviews
from yelp_pipeline.learning.plots import calibration_curve, calibration_plot
from yelp_pipeline.learning.slices import bucket_labels, metro_names, prior_review_counts
from yelp_pipeline.rating.factorisation import als_predictions
from yelp_pipeline.rating.features import (
    BUSINESS_FEATURES,
    USER_FEATURES,
    BusinessMetadata,
    RatingFeatures,
)
from yelp_pipeline.rating.history import RatingHistory

WINDOW = timedelta(days=120)
MAX_WINDOWS = 6
TARGET_ROWS = 100_000
# Each term is a user feature times a business feature. The value is the prior of its weight.
TERMS = {
    ("one", "one"): 0,
    ("bias", "one"): 1,
    ("new", "one"): 0,
    ("stars_minus_text", "one"): 0,
    ("one", "bias"): 1,
    ("one", "new"): 0,
    ("one", "prior"): 0,
    ("one", "trend"): 0,
    ("one", "traffic"): 0,
    ("bias", "bias"): 0,
    ("activity", "bias"): 0,
    ("one_star_rate", "bias"): 0,
    ("bias_slope", "bias"): 0,
    ("size_slope", "size"): 0,
}
USER_COLUMNS = [USER_FEATURES.index(user) for user, _ in TERMS]
BUSINESS_COLUMNS = [BUSINESS_FEATURES.index(business) for _, business in TERMS]
PRIOR_ROWS = 150
PAIRS_PER_CHUNK = 50_000


def design_matrix(
    features: RatingFeatures, users: np.ndarray, businesses: np.ndarray
) -> np.ndarray:
    """A row for each pair: the `TERMS`, followed by the user's bias for the chain."""
    products = (
        features.users[users][:, USER_COLUMNS]
        * features.businesses[businesses][:, BUSINESS_COLUMNS]
    )
    return np.column_stack([products, features.chain_bias_for(users, businesses)]).astype(
        np.float64
    )


@dataclass
class InteractionRegression:
    weights: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, targets: np.ndarray) -> Self:
        """A ridge regression on rows of terms. With few rows it stays near the sum of biases."""
        start = np.array([*TERMS.values(), 0], np.float64)
        # A weight moves half way from its prior to its fit once `PRIOR_ROWS` have the term.
        scales = ((rows**2).sum(axis=0) + 1e-6) / (np.count_nonzero(rows, axis=0) + 1)
        gram = rows.T @ rows + np.diag(PRIOR_ROWS * scales)
        return cls(start + np.linalg.solve(gram, rows.T @ (targets - rows @ start)))

    def stars(
        self, features: RatingFeatures, users: np.ndarray, businesses: np.ndarray
    ) -> np.ndarray:
        matrix = np.zeros((len(BUSINESS_FEATURES), len(USER_FEATURES)), np.float32)
        matrix[BUSINESS_COLUMNS, USER_COLUMNS] = self.weights[:-1]
        weighted = features.businesses @ matrix

        def predict(start: int) -> np.ndarray:
            chunk = slice(start, start + PAIRS_PER_CHUNK)
            user_chunk, business_chunk = users[chunk], businesses[chunk]
            stars = np.einsum(
                "ij,ij->i", features.users.take(user_chunk, 0), weighted.take(business_chunk, 0)
            )
            stars += features.mean + self.weights[-1] * features.chain_bias_for(
                user_chunk, business_chunk
            )
            return stars.clip(1, 5)

        return np.concatenate(
            list(parallel_map(predict, range(0, len(users) + 1, PAIRS_PER_CHUNK)))
        )


@dataclass
class RatingModel(Model):
    name = "rating"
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

    regression: InteractionRegression
    features: RatingFeatures | None = None
    ids: IdIndex | None = None

    @classmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        """Learn how the facts at the start of past windows foretold the stars within them."""
        snapshot, metadata = inputs.snapshot, BusinessMetadata.from_snapshot(inputs.snapshot)
        count_training_reviews(snapshot, until)
        rows, targets = [np.empty((0, len(TERMS) + 1))], [np.empty(0)]
        for back in range(1, MAX_WINDOWS + 1):
            start = until - back * WINDOW
            if snapshot.reviews_before(start) < MIN_REVIEWS or sum(map(len, rows)) >= TARGET_ROWS:
                break
            features = RatingFeatures.compute(RatingHistory.before(inputs, start), metadata)
            users, businesses, stars = _window_ratings(inputs, start, start + WINDOW)
            rows.append(design_matrix(features, users, businesses))
            targets.append(stars - features.mean)
        return cls(InteractionRegression.fit(np.concatenate(rows), np.concatenate(targets)))

    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        snapshot, ratings = inputs.snapshot, RatingHistory.before(inputs, since)
        users, businesses, stars = _window_ratings(inputs, since, snapshot.as_of)
        if not len(stars) or not len(ratings.stars):
            return Evaluation(np.empty(0), np.empty(0))
        predicted, factorised = both(
            lambda: self.regression.stars(
                RatingFeatures.compute(ratings, BusinessMetadata.from_snapshot(snapshot)),
                users,
                businesses,
            ),
            lambda: als_predictions(ratings, users, businesses),
        )
        errors = {
            "": (predicted - stars) ** 2,
            "baseline/": (stars.mean() - stars) ** 2,
            "factorisation/": (factorised - stars) ** 2,
        }
        metrics = {f"{name}rmse": float(np.sqrt(each.mean())) for name, each in errors.items()}
        metrics |= {"mae": float(np.abs(predicted - stars).mean()), "rows": float(len(stars))}
        slices = {
            "metro": metro_names(snapshot, businesses),
            "user's reviews": bucket_labels(
                prior_review_counts(snapshot, users, since), (0, 1, 10)
            ),
            "restaurant's reviews": bucket_labels(ratings.by_business()[businesses], (0, 1, 20)),
        }
        mean_predicted, mean_observed, _ = calibration_curve(predicted, stars)
        plots = {"calibration": calibration_plot(mean_predicted, mean_observed, "stars")}
        return Evaluation(-errors[""], -errors["baseline/"], slices, metrics, plots)

    def at(self, inputs: StepInputs, day: date | None = None) -> Self:
        """`day`, if given, is an earlier one than the as-of date, and after the first review."""
        ratings = RatingHistory.before(inputs, day or inputs.snapshot.as_of)
        features = RatingFeatures.compute(ratings, BusinessMetadata.from_snapshot(inputs.snapshot))
        return replace(self, features=features, ids=IdIndex.from_snapshot(inputs.snapshot))

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """Float32 stars for pairs of snapshot numbers, quickest when grouped by user."""
        assert self.features, "Call `at` or `load` first."
        return self.regression.stars(self.features, users, businesses)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """An unknown user or business is treated as a newcomer, with no reviews."""
        assert self.ids, "Call `at` or `load` first."
        stars = self.stars(self.ids.numbers(rows, "user_id"), self.ids.numbers(rows, "business_id"))
        return pd.DataFrame({"predicted_stars": stars}, rows.index, dtype=np.float64)

    def save(self, folder: Path) -> None:
        assert self.ids, "Call `at` first."
        save_arrays(self.regression, folder / "blend")
        save_arrays(self.features, folder / "facts")
        self.ids.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        regression, features = (
            load_arrays(InteractionRegression, folder / "blend"),
            load_arrays(RatingFeatures, folder / "facts"),
        )
        return cls(regression, features, IdIndex.load(folder))


def _window_ratings(inputs: StepInputs, since: date, until: date) -> tuple[np.ndarray, ...]:
    """The users, businesses and stars of a window's reviews in scope."""
    rows = inputs.snapshot.reviews.iloc[inputs.snapshot.in_scope_between(since, until)]
    return rows["user"].to_numpy(), rows["business"].to_numpy(), rows["stars"].to_numpy(np.float64)
