"""The registered rating model."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.ids import Ids
from yelp_pipeline.learning.labels import LEAST_REVIEWS, reviews_to_learn_from
from yelp_pipeline.learning.model import Measurement, Model
from yelp_pipeline.learning.plots import calibration_plot, reliability
from yelp_pipeline.learning.slices import earlier_reviews, metro_names, ranges
from yelp_pipeline.rating.blend import TERMS, Blend, terms
from yelp_pipeline.rating.factorisation import factorised_stars
from yelp_pipeline.rating.facts import Facts
from yelp_pipeline.rating.ratings import Ratings
from yelp_pipeline.rating.traits import Traits

WINDOW = timedelta(days=120)
MOST_WINDOWS = 6
ENOUGH_ROWS = 100_000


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

    blend: Blend
    facts: Facts | None = None
    ids: Ids | None = None

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        """Learn how the facts at the start of past windows foretold the stars within them."""
        snapshot, traits = evidence.snapshot, Traits.of(evidence.snapshot)
        reviews_to_learn_from(snapshot, until)
        rows, above_mean = [np.empty((0, len(TERMS) + 1))], [np.empty(0)]
        for back in range(1, MOST_WINDOWS + 1):
            start = until - back * WINDOW
            if snapshot.reviews_before(start) < LEAST_REVIEWS or sum(map(len, rows)) >= ENOUGH_ROWS:
                break
            facts = Facts.of(Ratings.before(evidence, start), traits)
            users, businesses, stars = _rated(evidence, start, start + WINDOW)
            rows.append(terms(facts, users, businesses))
            above_mean.append(stars - facts.mean)
        return cls(Blend.fit(np.concatenate(rows), np.concatenate(above_mean)))

    def measure(self, evidence: Evidence, since: date) -> Measurement:
        snapshot, ratings = evidence.snapshot, Ratings.before(evidence, since)
        users, businesses, stars = _rated(evidence, since, snapshot.as_of)
        if not len(stars) or not len(ratings.stars):
            return Measurement(np.empty(0), np.empty(0))
        predicted, factorised = both(
            lambda: self.blend.stars(Facts.of(ratings, Traits.of(snapshot)), users, businesses),
            lambda: factorised_stars(ratings, users, businesses),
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
            "user's reviews": ranges(earlier_reviews(snapshot, users, since), (0, 1, 10)),
            "restaurant's reviews": ranges(ratings.by_business()[businesses], (0, 1, 20)),
        }
        said, seen, _ = reliability(predicted, stars)
        plots = {"calibration": calibration_plot(said, seen, "stars")}
        return Measurement(-errors[""], -errors["baseline/"], slices, metrics, plots)

    def at(self, evidence: Evidence, day: date | None = None) -> Self:
        """`day`, if given, is an earlier one than the as-of date, and after the first review."""
        ratings = Ratings.before(evidence, day or evidence.snapshot.as_of)
        facts = Facts.of(ratings, Traits.of(evidence.snapshot))
        return replace(self, facts=facts, ids=Ids.of(evidence.snapshot))

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        """Float32 stars for pairs of snapshot numbers, quickest when grouped by user."""
        assert self.facts, "Call `at` or `load` first."
        return self.blend.stars(self.facts, users, businesses)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """An unknown user or business is treated as a newcomer, with no reviews."""
        assert self.ids, "Call `at` or `load` first."
        stars = self.stars(self.ids.numbers(rows, "user_id"), self.ids.numbers(rows, "business_id"))
        return pd.DataFrame({"predicted_stars": stars}, rows.index, dtype=np.float64)

    def save(self, folder: Path) -> None:
        assert self.ids, "Call `at` first."
        save_arrays(self.blend, folder / "blend")
        save_arrays(self.facts, folder / "facts")
        self.ids.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        blend, facts = load_arrays(Blend, folder / "blend"), load_arrays(Facts, folder / "facts")
        return cls(blend, facts, Ids.load(folder))


def _rated(evidence: Evidence, since: date, until: date) -> tuple[np.ndarray, ...]:
    """The users, businesses and stars of a window's reviews in scope."""
    rows = evidence.snapshot.reviews.iloc[evidence.snapshot.in_scope_between(since, until)]
    return rows["user"].to_numpy(), rows["business"].to_numpy(), rows["stars"].to_numpy(np.float64)
