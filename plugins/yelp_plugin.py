"""What the pipeline adds to Airflow's interface."""

from airflow.plugins_manager import AirflowPlugin

from yelp_pipeline.orchestration.base import MlflowLink
from yelp_pipeline.web import mount


class YelpPlugin(AirflowPlugin):
    name = "yelp_pipeline"
    operator_extra_links = [MlflowLink()]
    fastapi_apps = [mount.APP]
    fastapi_root_middlewares = [mount.SLASH]
    external_views = [mount.NAVIGATION]
