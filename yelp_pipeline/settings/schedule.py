"""When Airflow runs the DAGs."""

from pydantic import PositiveFloat, field_validator

from yelp_pipeline.settings.section import Section


class Schedule(Section):
    ingest: str = "*/15 * * * *"
    """When `yelp_ingest` looks in the inbox, as a cron line in UTC; empty for never."""
    refresh: str = "0 3 * * *"
    """When `yelp_refresh` runs although no data has arrived; empty for never."""
    health: str = "30 */3 * * *"
    """When `yelp_health` looks for staleness; empty for never."""
    approval_hours: PositiveFloat = 12
    """New models that nobody has approved after this long count as rejected."""
    mlflow_url: str = "http://127.0.0.1:5000"
    """Where a browser finds MLflow, for the links in Airflow. `up` sets it."""

    @field_validator("ingest", "refresh", "health")
    @classmethod
    def is_cron(cls, line: str) -> str:
        from croniter import croniter

        if line and not croniter.is_valid(line):
            raise ValueError("it is not a cron line, such as '0 3 * * *'")
        return line
