"""When Airflow runs the DAGs."""

from yelp_pipeline.settings.section import Section


class Schedule(Section):
    pass
