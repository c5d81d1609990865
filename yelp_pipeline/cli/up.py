"""`yelp-pipeline up`."""

import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from yelp_pipeline.cli.common import Invocation, command

SUMMARY = """\
Airflow          {airflow_url}
Recommendations  {recommendations_url}
MLflow           {mlflow_url}
Log in to {servers} as {user}, with the password in {password_file}
Put Yelp files in {inbox}, or trigger yelp_ingest. Ctrl-C stops everything."""


@command
def up(
    cli: Invocation,
    airflow_port: Annotated[int, typer.Option(min=1, max=65535, help="Airflow's port.")] = 8080,
    mlflow_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="MLflow's port.", show_default="5000, on macOS 5001"),
    ] = None,
) -> None:
    """Run Airflow and MLflow on loopback, until interrupted."""
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), cli.working():
        from yelp_pipeline.orchestration.client import USER
        from yelp_pipeline.orchestration.credentials import password_file
        from yelp_pipeline.orchestration.local import local_stack
        from yelp_pipeline.settings.schedule import MLFLOW_PORT

        if sys.platform == "darwin":
            # Without libomp this fails, and would otherwise do so only in the scheduler's log.
            import_module("xgboost")
        ports = airflow_port, mlflow_port or MLFLOW_PORT
        with local_stack(cli.settings, cli.config, *ports) as stack:
            servers = ["Airflow", "MLflow"] if stack.serves_mlflow else ["Airflow"]
            result = {
                "airflow_url": stack.airflow_url,
                "recommendations_url": stack.page_url,
                "mlflow_url": stack.mlflow_url,
                "user": USER,
                "password_file": password_file(cli.settings.paths),
                "login_for": servers,
                "inbox": cli.settings.paths.inbox,
            }
            summary = SUMMARY.format(servers=" and ".join(servers), **result)
            cli.print(result, summary)
            sys.stdout.flush()
            stack.serve()
