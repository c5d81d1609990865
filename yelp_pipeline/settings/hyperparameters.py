"""The hyperparameters that matter most. A change retrains that model at the next refresh."""

from pydantic import Field, PositiveInt

from yelp_pipeline.settings.section import Section


class Hyperparameters(Section, allow_inf_nan=False):
    """An infinite or undefined value would only fail deep inside the training."""


class SentimentSettings(Hyperparameters):
    epochs: PositiveInt = 2
    """Passes of stochastic gradient descent over the texts."""
    learning_rate: float = Field(default=0.7, gt=0)
    """The logistic regression's mean learning rate at the start. It falls linearly to 0."""
    max_texts: PositiveInt = 800_000
    """How many of the newest texts to learn from."""


class QualitySettings(Hyperparameters):
    rounds: PositiveInt = 130
    """The number of boosted trees."""
    max_depth: int = Field(default=5, ge=1, le=16)
    """The depth of each tree."""
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    """XGBoost's shrinkage of each tree."""


class RatingSettings(Hyperparameters):
    prior_rows: float = Field(default=150.0, gt=0)
    """The ridge penalty: a weight is half way from its prior to its fit after this many rows."""
    windows: PositiveInt = 6
    """The most windows of 120 days to learn from."""


class RankerSettings(Hyperparameters):
    penalty: float = Field(default=50.0, ge=0)
    """The L2 penalty on the weights that all users share."""
    context_penalty: float = Field(default=800.0, ge=0)
    """The L2 penalty on how the weights vary with a user's context."""
    windows: PositiveInt = 10
    """The most windows of 91 days to learn from."""
    risk_penalty: float = Field(default=2.0, ge=0)
    """The most that a restaurant's score loses for low predicted stars."""
    long_tail_weight: float = Field(default=0.35, ge=0)
    """The weight of the bonus for restaurants with fewer reviews."""
