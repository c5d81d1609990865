"""From the chance of a visit to the order of a list, which is by the chance of a liked visit.

    score   = visit logit + log P(like) - risk penalty + long-tail bonus
    P(like) = sigmoid(LIKE_SLOPE * (predicted stars - EVEN_ODDS_STARS))

The stars come from the rating model, which reads both the stars and the texts of earlier reviews.
"""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.rating.features import Predictor, RatingFeatures
from yelp_pipeline.rating.model import FittedRating, RatingModel
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.logit import Named
from yelp_pipeline.settings.hyperparameters import RankerSettings

# A logistic regression of later likes on the predicted stars gives these on both real data sets.
LIKE_SLOPE, EVEN_ODDS_STARS = 1.8, 3.3
# A bad meal costs more than a missed hit, so a restaurant loses up to `risk_penalty` as its
# predicted stars fall below the threshold. A smooth step costs fewer hits than more weight on
# P(like) does, because it leaves the order among the safe restaurants alone.
RISK_THRESHOLD_STARS, RISK_SLOPE = 3.6, 6
# Favouring good ratings concentrates the lists on fewer restaurants. So a restaurant gains
# `long_tail_weight` for each unit by which its log review rate, centred on the metro's, is below
# the threshold. The order among the more popular restaurants, which have most of the hits, stays.
LONG_TAIL_THRESHOLD = 0.5


@dataclass(frozen=True)
class ListObjective:
    """It holds its own copy of the rating model, so a later rating version changes no order."""

    rating: FittedRating
    features: RatingFeatures
    settings: RankerSettings = RankerSettings()

    @classmethod
    def on(
        cls, day: date, rating: FittedRating, inputs: StepInputs, settings: RankerSettings
    ) -> Self:
        """With the rating features from before the day."""
        if day == inputs.snapshot.as_of:
            # The features depend on no weights, so those of the served rating model can be reused.
            return cls(rating, RatingModel.load(inputs.model_folder("rating")).features, settings)
        return cls(rating, rating.with_features(inputs, day).features, settings)

    def terms(self, batch: UserBatch, candidates: np.ndarray) -> Named:
        """What it adds to the score of each user's row of candidates."""
        stars = self._stars(batch.users[:, None], candidates)
        popularity = batch.restaurants.feature("popularity/this_year")[candidates]
        risk = _sigmoid(RISK_SLOPE * (RISK_THRESHOLD_STARS - stars))
        rarity = np.maximum(LONG_TAIL_THRESHOLD - popularity, 0)
        return {
            "liking/chance": np.log(_sigmoid(LIKE_SLOPE * (stars - EVEN_ODDS_STARS))),
            "liking/risk": -self.settings.risk_penalty * risk,
            "long_tail/bonus": self.settings.long_tail_weight * rarity,
        }

    @cached_property
    def _stars(self) -> Predictor:
        return self.features.predictor(self.rating.weights)


def _sigmoid(values: np.ndarray) -> np.ndarray:
    """NumPy's vectorised exponential makes this several times as fast as SciPy's `expit`."""
    return 1 / (1 + np.exp(-values))
