"""The four registered models, imported only when one is needed."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from yelp_pipeline.core.files import checksum, digest
from yelp_pipeline.core.packages import package_files
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.lists import RULES, TRAINING_SETTINGS, Lists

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
        return digest(settings.scope, *tuned(name, settings))
    vectors = settings.restaurants.word_vectors
    # The file may have gigabytes and this runs at every refresh, so it is not read.
    stamp = vectors and vectors.exists() and (vectors.stat().st_size, vectors.stat().st_mtime)
    # The settings that the recommender does not read count at their defaults.
    read = settings.lists.model_dump(
        include=TRAINING_SETTINGS.get(settings.lists.recommender, set())
    )
    lists = Lists(recommender=settings.lists.recommender, **read).model_dump(exclude=RULES)
    return digest(settings.scope, settings.restaurants, stamp, lists, *tuned(name, settings))


def tuned(name: str, settings: Settings) -> list[object]:
    """What sets the model apart from the default one, so that a new setting retires no champion."""
    if name == "recommender":
        if outside := settings.outside_recommender:
            # Its code counts too, because it has no `features_version` to announce a change.
            code = {each: checksum(path) for each, path in package_files(outside.path).items()}
            return [outside.model_dump(), code]
        if (name := settings.lists.recommender) != "ranker":
            return []
    changed = getattr(settings, name).model_dump(exclude_defaults=True)
    return [changed] if changed else []


def batches_digest(batches: list[dict[str, Any]], last: int) -> str:
    """A digest that later batches leave alone, and that changes if one up to `last` is undone."""
    return digest([(batch["id"], batch["time"]) for batch in batches if batch["id"] <= last])
