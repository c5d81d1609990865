"""From a recommender's name or import path to its class, and back."""

from inspect import isabstract
from pathlib import Path
from pkgutil import resolve_name

from yelp_pipeline.core.errors import MissingRecommender
from yelp_pipeline.recommend.recommenders.base import Recommender
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.recommenders import RECOMMENDERS

FIX = "Install its package beside the pipeline, on every machine, or choose another recommender."


def chosen_class(settings: Settings) -> type[Recommender]:
    outside = settings.outside_recommender
    return recommender_class(outside.path if outside else settings.lists.recommender)


def recommender_class(reference: str) -> type[Recommender]:
    """`reference` is the name of one of ours, or the import path of any other."""
    if reference in RECOMMENDERS:
        ours: type[Recommender] = resolve_name(RECOMMENDERS[reference])
        return ours
    try:
        kind = resolve_name(reference)
    except Exception as error:
        cause = f"The recommender {reference} cannot be imported: {error!r}."
        raise MissingRecommender(cause, FIX) from error
    if not (isinstance(kind, type) and issubclass(kind, Recommender)):
        fix = "Name a subclass of Recommender, as docs/developing-models.md shows."
        raise MissingRecommender(f"{reference} is not a recommender.", fix)
    if isabstract(kind):
        cause = f"The recommender {reference} lacks: {', '.join(sorted(kind.__abstractmethods__))}."
        raise MissingRecommender(cause, "Implement those methods.")
    return kind


def reference_to(recommender: Recommender) -> str:
    """What a saved model records. Ours go by name, so that their modules can be moved."""
    path = f"{type(recommender).__module__}:{type(recommender).__qualname__}"
    return recommender.name if RECOMMENDERS.get(recommender.name) == path else path


def load_recommender(reference: str, folder: Path) -> Recommender:
    kind = recommender_class(reference)
    try:
        return kind.load(folder)
    except Exception as error:
        # An outside package has no `features_version` to say that its files have changed.
        if reference in RECOMMENDERS:
            raise
        cause = f"The installed {reference} cannot load its saved model: {error!r}."
        raise MissingRecommender(cause, "Install the code that saved it, or retrain.") from error
