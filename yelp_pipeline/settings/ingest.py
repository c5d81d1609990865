"""How files are taken into the warehouse."""

from yelp_pipeline.settings.section import Section


class Ingest(Section):
    pass
