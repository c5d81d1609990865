"""The four registered models, imported only when one is needed."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yelp_pipeline.learning.model import Model

MODELS = {
    "sentiment": "yelp_pipeline.sentiment.model:SentimentModel",
    "quality": "yelp_pipeline.quality.model:QualityModel",
    "rating": "yelp_pipeline.rating.model:RatingModel",
    "recommender": "yelp_pipeline.recommend.model:RecommenderModel",
}


def model_class(name: str) -> "type[Model]":
    found: type[Model] = resolve_name(MODELS[name])
    return found
