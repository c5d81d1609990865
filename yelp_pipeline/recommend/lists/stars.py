"""The rating model as `lists.min_stars` reads it: by snapshot numbers, and as of one day."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.rating.features import RatingFeatures
from yelp_pipeline.rating.model import RatingModel


@dataclass(frozen=True)
class StarPredictor:
    weights: np.ndarray
    features: RatingFeatures

    @classmethod
    def of(cls, model: RatingModel) -> Self:
        return cls(model.fitted.weights, model.features)

    @classmethod
    def served(cls, inputs: StepInputs, day: date) -> Self:
        """The served rating model, with features from before the day."""
        model = RatingModel.load(inputs.model_folder("rating"))
        is_current = day == inputs.snapshot.as_of
        return cls.of(model if is_current else model.fitted.with_features(inputs, day))

    def stars(self, users: np.ndarray, businesses: np.ndarray) -> np.ndarray:
        return self.features.predict(self.weights, users, businesses)
