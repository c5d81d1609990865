"""How restaurants are described and grouped."""

from yelp_pipeline.settings.section import Section


class Restaurants(Section):
    pass
