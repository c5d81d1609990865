"""When Airflow runs the DAGs, and where people find the servers."""

import re
import sys

from pydantic import PositiveFloat, field_validator

from yelp_pipeline.settings.section import Section

# On macOS, AirPlay listens on MLflow's usual port.
MLFLOW_PORT = 5001 if sys.platform == "darwin" else 5000
DEFAULT_MLFLOW_URL = f"http://127.0.0.1:{MLFLOW_PORT}"


class Schedule(Section):
    ingest: str = "*/15 * * * *"
    """When `yelp_ingest` looks in the inbox, as a cron line in UTC; empty for never."""
    refresh: str = "0 3 * * *"
    """When `yelp_refresh` runs although no data has arrived; empty for never."""
    health: str = "30 */3 * * *"
    """When `yelp_health` looks for staleness; empty for never."""
    approval_hours: PositiveFloat = 12
    """New models that nobody has approved after this long count as rejected."""
    mlflow_url: str = DEFAULT_MLFLOW_URL
    """Where a browser finds MLflow. Left as it is, `up` puts the server's own address there."""
    airflow_url: str = ""
    """Where a browser finds the Airflow of `up`, if that is behind a proxy."""

    @field_validator("airflow_url")
    @classmethod
    def is_origin(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://[^/?#@\s]+/?", url):
            raise ValueError("it is not a URL without a path, such as https://airflow.example.com")
        return url.rstrip("/")

    @field_validator("ingest", "refresh", "health")
    @classmethod
    def is_cron(cls, line: str) -> str:
        from croniter import croniter

        if line and not croniter.is_valid(line):
            raise ValueError("it is not a cron line, such as '0 3 * * *'")
        return line
