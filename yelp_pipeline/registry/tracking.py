"""The home's MLflow store, and runs in it."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.core.files import replacing
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.settings import Settings

if TYPE_CHECKING:
    from mlflow import MlflowClient

log = logging.getLogger(__name__)

EXPERIMENT = "yelp-pipeline"


def tracking_uri(home: Home) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(home.mlflow / "mlflow.db")


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def run_page(settings: Settings, experiment_id: str | None, run_id: str | None) -> str:
    """Where a browser finds the run."""
    return f"{settings.schedule.mlflow_url.rstrip('/')}/#/experiments/{experiment_id}/runs/{run_id}"


class Tracking:
    """Get one from `tracking`."""

    def __init__(self, client: "MlflowClient", experiment_id: str) -> None:
        self.client, self.experiment_id = client, experiment_id

    def start_run(self, name: str, parent: str | None = None, **tags: object) -> str:
        lineage = {"mlflow.parentRunId": parent} if parent else {}
        labels = lineage | {key: str(value) for key, value in tags.items()}
        return str(self.client.create_run(self.experiment_id, None, labels, name).info.run_id)

    def reopen_run(self, run_id: str) -> None:
        """Take up a run that failed, even if someone has tidied it away since."""
        self.client.restore_run(run_id)
        self.client.update_run(run_id, "RUNNING")

    @contextmanager
    def child_run(self, name: str, parent: str) -> Iterator[str]:
        run_id, succeeded = self.start_run(name, parent), False
        try:
            yield run_id
            succeeded = True
        finally:
            self.end_run(run_id, succeeded)

    def log(
        self,
        run_id: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
    ) -> None:
        """Nested mappings are flattened, with `/` between their names."""
        from mlflow.entities import Metric, Param

        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            [Metric(name, float(value), now, 0) for name, value in flatten(metrics or {})],
            [Param(name, str(value)) for name, value in flatten(params or {})],
        )

    def end_run(self, run_id: str, succeeded: bool = True) -> None:
        self.client.set_terminated(run_id, "FINISHED" if succeeded else "FAILED")


@contextmanager
def tracking(home: Home, experiment: str = EXPERIMENT) -> Iterator[Tracking]:
    """Open the store, creating it if need be. Its failures in the block become `Unavailable`."""
    # By default a server that is down costs four minutes of silent retries.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient, MlflowException

    for chatty in ("mlflow", "alembic"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    uri = tracking_uri(home)
    try:
        with locked(home.lock_file("mlflow")):
            if uri == sqlite_uri(database := home.mlflow / "mlflow.db") and not database.exists():
                create_database(database)
            client = MlflowClient(uri, uri)
            # A server chooses where artifacts go; a database would use the working folder.
            artifacts = None if uri.startswith("http") else (home.mlflow / "artifacts").as_uri()
            number = open_experiment(client, experiment, artifacts)
        yield Tracking(client, number)
    except MlflowException as error:
        cause = re.sub(r"//[^/@\s]*@", "//", f"MLflow at {uri} failed: {error.message[:300]}.")
        fix = "Check the server and MLFLOW_TRACKING_URI, and run again: finished steps are kept."
        raise Unavailable(cause, fix) from error


def create_database(path: Path) -> None:
    """Build it aside, because MLflow cannot open a database whose creation was cut short."""
    from mlflow import MlflowClient

    with replacing(path) as aside:
        MlflowClient(sqlite_uri(aside))


def open_experiment(client: "MlflowClient", name: str, artifacts: str | None) -> str:
    found = client.get_experiment_by_name(name)
    if found is None:
        return client.create_experiment(name, artifacts)
    # A deleted experiment takes no runs, and keeps its name from any new one.
    if found.lifecycle_stage == "deleted":
        log.warning("Restoring the deleted MLflow experiment %s", name)
        client.restore_experiment(found.experiment_id)
    return str(found.experiment_id)


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}/")
        elif value is not None:
            yield f"{prefix}{name}", value
