"""The recommenders that `lists.recommender` may name, and where their code is."""

from typing import Annotated

from pydantic import Field, StringConstraints

from yelp_pipeline.settings.section import Section

# These are import paths, so that only the chosen recommender loads its libraries.
RECOMMENDERS = {
    "ranker": "yelp_pipeline.recommend.recommenders.ranker.model:Ranker",
    "item_neighbours": "yelp_pipeline.recommend.recommenders.item_neighbours:ItemKNN",
    "quality_hybrid": "yelp_pipeline.recommend.recommenders.quality_hybrid.model:QualityHybrid",
}
BASELINE = "popularity"

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$", max_length=60)]
Scalar = bool | int | float | str


class OutsideRecommender(Section):
    path: str = Field(pattern=r"^\w+(\.\w+)*:\w+$")
    """The import path of a subclass of `Recommender`, as `module:Class`."""
    options: dict[Name, Scalar | list[Scalar]] = {}
    """Its hyperparameters."""
