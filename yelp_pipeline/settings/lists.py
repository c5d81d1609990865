"""Which recommender makes the lists, and what they look like."""

from typing import Literal

from pydantic import Field

from yelp_pipeline.settings.section import Section

NeighbourOrder = Literal["adjusted", "mean"]
Opinion = Literal["sentiment", "textblob", "none"]
QualityUse = Literal["filter", "weight", "none"]

# The rules of a list. A change to one makes new lists from the same models.
RULES = {"size", "min_stars", "variety", "carry_days"}
# The settings of this section that each recommender is trained with. The others retrain nothing.
TRAINING_SETTINGS = {
    "ranker": set[str](),
    "item_neighbours": {"neighbour_order"},
    "quality_hybrid": {"pool_size", "opinion", "quality_use"},
}


class Lists(Section):
    recommender: str = "ranker"
    """The default ranker, one of the papers' two, or a name from `recommenders`."""
    size: int = Field(default=10, ge=1, le=100)
    """How many restaurants a list has."""
    min_stars: float = Field(default=3.0, ge=1, le=5)
    """Nothing with fewer predicted stars is listed while anything else is left."""
    variety: float = Field(default=0.05, ge=0, le=1)
    """From 0, the recommender's own order, to 1, where cuisines take turns."""
    carry_days: int = Field(default=7, ge=0, le=7)
    """For how many days of data a user with no new activity may keep a list. 0 ranks everyone."""
    neighbour_order: NeighbourOrder = "adjusted"
    """`item_neighbours` orders by the user-adjusted prediction, or by a restaurant's mean stars."""
    pool_size: int = Field(default=60, ge=10, le=500)
    """How many similar restaurants `quality_hybrid` chooses from. The paper tries 30, 60 and 90."""
    opinion: Opinion = "sentiment"
    """How `quality_hybrid` reads texts: our sentiment model, TextBlob (`studies` extra), or not."""
    quality_use: QualityUse = "filter"
    """Whether `quality_hybrid` drops reviews of low quality, weighs by quality, or ignores it."""
