"""The four registered models, imported only when one is needed."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from yelp_pipeline.core.files import digest
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import TRAINING_SETTINGS, Lists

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


def training_digest(name: str, settings: Settings) -> str:
    """The settings that a version must have been trained with, to serve a run with these."""
    if name != "recommender":
        return digest(settings.scope)
    vectors = settings.restaurants.word_vectors
    # The file may have gigabytes and this runs at every refresh, so it is not read.
    stamp = vectors and vectors.exists() and (vectors.stat().st_size, vectors.stat().st_mtime)
    # The settings that the recommender does not read count at their defaults.
    read = settings.lists.model_dump(include=TRAINING_SETTINGS[settings.lists.recommender])
    lists = Lists(recommender=settings.lists.recommender, **read).model_dump(exclude={"variety"})
    return digest(settings.scope, settings.restaurants, stamp, lists)


def batches_digest(batches: list[dict[str, Any]], last: int) -> str:
    """A digest that later batches leave alone, and that changes if one up to `last` is undone."""
    return digest([(batch["id"], batch["time"]) for batch in batches if batch["id"] <= last])
