"""What the pipeline adds to Airflow's interface."""

from airflow.plugins_manager import AirflowPlugin

from yelp_pipeline.orchestration.base import MlflowLink


class YelpPlugin(AirflowPlugin):
    name = "yelp_pipeline"
    operator_extra_links = [MlflowLink()]  # noqa: RUF012
