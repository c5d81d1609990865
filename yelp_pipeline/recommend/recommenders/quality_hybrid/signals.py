"""The choices that the paper compares, and the value and weight that they give each review."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.settings.lists import Opinion, QualityUse
from yelp_pipeline.snapshot.tables import Snapshot


@dataclass(frozen=True)
class HybridOptions:
    pool_size: int = 60
    opinion: Opinion = "sentiment"
    """With "none" only the rating matrix is used."""
    quality_use: QualityUse = "filter"
    min_quality: Annotated[float, StoredAs("least_quality")] = 0.01
    """The filter drops the reviews below this."""
    neighbours: int = 50
    restaurant_offsets: bool = True
    """Add each restaurant's offset from its cluster. Without it, a cluster's members all tie."""
    epochs: int = 10


@dataclass(frozen=True)
class ReviewSignals:
    """Each array has a value for each of the ratings."""

    values: dict[str, np.ndarray]
    """`rating`, and `opinion` if it is wanted. Without a text, the stars are the opinion."""
    weights: np.ndarray
    """0 for a review that the filter drops."""

    @classmethod
    def read(cls, inputs: StepInputs, ratings: UserRatings, options: HybridOptions) -> Self:
        def scores(column: str) -> np.ndarray:
            return inputs.review_scores[column].to_numpy()[ratings.reviews]

        values = {"rating": ratings.stars.astype(np.float32)}
        if options.opinion == "sentiment":
            values["opinion"] = scores("opinion")
        elif options.opinion == "textblob":
            polarities = polarity(inputs.snapshot, ratings.reviews)
            values["opinion"] = quantile_match(polarities, ratings.stars)
        values = {
            name: np.where(np.isnan(each), ratings.stars, each) for name, each in values.items()
        }
        return cls(values, quality_weights(scores("quality"), options))


def quality_weights(quality: np.ndarray, options: HybridOptions) -> np.ndarray:
    """A review of unknown quality passes the filter, and weighs as much as the average one."""
    if options.quality_use == "none":
        return np.ones(len(quality))
    if options.quality_use == "filter":
        return np.where(quality < options.min_quality, 0.0, 1.0)
    known = quality[~np.isnan(quality)]
    return np.nan_to_num(quality.astype(float), nan=known.mean() if len(known) else 1.0)


def quantile_match(polarities: np.ndarray, stars: np.ndarray) -> np.ndarray:
    """Map polarities to 1-5 by rank, so that they have the same distribution as the stars."""
    known, rescaled = ~np.isnan(polarities), np.full(len(stars), np.nan, np.float32)
    rescaled[known] = np.sort(stars[known])[rankdata(polarities[known]).astype(int) - 1]
    return rescaled


def polarity(snapshot: Snapshot, reviews: np.ndarray) -> np.ndarray:
    """TextBlob's polarity of each review, or NaN without a text."""
    try:
        from textblob.en import polarity as of_text
    except ImportError as error:
        fix = 'Install the `studies` extra, or set lists.opinion to "sentiment".'
        raise PipelineError("TextBlob is not installed.", fix) from error

    found = np.full(snapshot.review_count, np.nan, np.float32)
    with snapshot.connect() as connection:
        connection.register("wanted", pd.DataFrame({"review": reviews}))
        connection.execute("FROM texts SEMI JOIN wanted USING (review)")
        while rows := connection.fetchmany(10_000):
            found[[review for review, _ in rows]] = [of_text(text) for _, text in rows]
    return found[reviews]
