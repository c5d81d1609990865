"""Which recommender makes the lists, and what they look like."""

from typing import Literal

from yelp_pipeline.settings.section import Section


class Lists(Section):
    recommender: Literal["ranker", "item_neighbours", "quality_hybrid"] = "ranker"
    """The default ranker, the thesis's model, or the quality paper's."""
