"""The home's MLflow store, and runs in it."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import atomic_write, read_record
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.registry.local_store import artifact_root, database_file, relocate
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.settings import Settings

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

log = logging.getLogger(__name__)

EXPERIMENT = "yelp-pipeline"
# Tags of that experiment, which say whose models and aliases the store holds.
OWNER_TAG, OWNER_PATH_TAG = "home_id", "home_path"
# A server that is not ours would open in its view for language models, which lists no runs.
TRAINING_VIEW = "workflowType=machine_learning"
DATABASE_SCHEMES = "mssql", "mysql", "postgresql", "sqlite"
LOGIN = re.compile(r"(?<=//)([^:/\s]*):?(\S*)@")


def tracking_uri(home: Home) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(database_file(home))


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def run_page(settings: Settings, experiment_id: str | None, run_id: str | None) -> str:
    """The URL of the run's page in MLflow."""
    server = LOGIN.sub("", settings.schedule.mlflow_url).rstrip("/")
    return f"{server}/#/experiments/{experiment_id}/runs/{run_id}?{TRAINING_VIEW}"


class Tracking:
    """An open MLflow store. The context manager `tracking` makes one."""

    def __init__(self, client: "MlflowClient", experiment_id: str, home: Home) -> None:
        self.client, self.experiment_id, self.home = client, experiment_id, home
        self.is_local = is_own_database(home)

    def has_run(self, run_id: str) -> bool:
        return has_run(self.client, run_id)

    def start_run(self, name: str, parent: str | None = None, **tags: object) -> str:
        lineage = {"mlflow.parentRunId": parent} if parent else {}
        labels = lineage | {key: str(value) for key, value in tags.items()}
        return str(self.client.create_run(self.experiment_id, None, labels, name).info.run_id)

    def reopen_run(self, run_id: str) -> None:
        """Continue a run that failed, even if someone has deleted it since."""
        self.client.restore_run(run_id)
        self.client.update_run(run_id, "RUNNING")

    @contextmanager
    def child_run(self, name: str, parent: str | None) -> Iterator[str]:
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
def tracking(
    home: Home, experiment: str = EXPERIMENT, take_over: bool = False
) -> Iterator[Tracking]:
    """Open the store, creating it if need be. Its failures in the block become `Unavailable`.

    A store that belongs to another home is refused, unless this one is to `take_over`.
    """
    # By default a server that is down costs four minutes of silent retries.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # A pooled connection would go on writing to a database file that was removed or replaced.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    # MLflow would copy the working folder's uv.lock and pyproject.toml into every version.
    os.environ.setdefault("MLFLOW_LOG_UV_FILES", "false")
    from mlflow import MlflowClient, MlflowException

    for chatty in ("mlflow", "alembic"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    uri = move_login_to_variables(tracking_uri(home))
    try:
        with locked(home.lock_file("mlflow")):
            prepare_database(home, uri)
            client = MlflowClient(uri, uri)
            # A server chooses where artifacts go; a database would use the working folder.
            artifacts = None if uri.startswith("http") else artifact_root(home).as_uri()
            main = open_experiment(client, EXPERIMENT, artifacts)
            claim_store(client, main, home, take_over)
            location = main.artifact_location
            if artifacts not in (None, location) and re.match(
                "file:.*/mlflow/artifacts$", location
            ):
                relocate(uri, location, str(artifacts))
            is_main = experiment == EXPERIMENT
            opened = main if is_main else open_experiment(client, experiment, artifacts)
        yield Tracking(client, str(opened.experiment_id), home)
    except MlflowException as error:
        cause = LOGIN.sub("", f"MLflow at {uri} failed: {error.message}")[:400]
        fix = "Check the server and MLFLOW_TRACKING_URI, and run again: finished steps are kept."
        # MLflow's own exception may quote a database's password, so no traceback includes it.
        raise Unavailable(f"{cause}.", fix) from None


def move_login_to_variables(uri: str) -> str:
    """A server's URI without its login, so that no message or log of MLflow's can repeat that."""
    if not (uri.startswith("http") and (login := LOGIN.search(uri))):
        return uri
    os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(login[1])
    os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(login[2])
    return LOGIN.sub("", uri)


def is_own_database(home: Home) -> bool:
    return tracking_uri(home) == sqlite_uri(database_file(home))


def claim_store(client: "MlflowClient", experiment: "Experiment", home: Home, force: bool) -> None:
    """Model names and aliases are shared by all who use a store, so only one home may own it."""
    owner = experiment.tags.get(OWNER_TAG)
    if owner == home.identity():
        return
    # A store inside the home moves and is copied with it. One behind a link may be shared.
    is_inside = is_own_database(home) and not home.mlflow.is_symlink()
    if not (force or is_inside or (owner is None and is_unused_by_others(client, home))):
        other = experiment.tags.get(OWNER_PATH_TAG, "an unknown path")
        raise PipelineError(
            f"The MLflow store {LOGIN.sub('', tracking_uri(home))} holds the models of another "
            f"home, or of the one that this was copied from, at {other}.",
            "Give this home a store of its own by changing or unsetting MLFLOW_TRACKING_URI. If it "
            "replaces the other, as after a move or a restore, run `yelp-pipeline take-over`.",
        )
    client.set_experiment_tag(experiment.experiment_id, OWNER_PATH_TAG, str(home.root))
    client.set_experiment_tag(experiment.experiment_id, OWNER_TAG, home.identity())


def is_unused_by_others(client: "MlflowClient", home: Home) -> bool:
    """Whether a store without an owner has no version under our names, or has this home's runs."""
    plans = (read_record(path).get("tracking_run") for path in home.runs.glob("*/plan.json"))
    live = read_record(home.current / "manifest.json").get("mlflow_run_ids", {}).get("refresh")
    has_models = any(client.search_model_versions(f"name = '{name}'", 1) for name in MODELS)
    return not has_models or any(has_run(client, each) for each in [live, *plans] if each)


def has_run(client: "MlflowClient", run_id: str) -> bool:
    from mlflow import MlflowException

    try:
        client.get_run(run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return False
    return True


def prepare_database(home: Home, uri: str) -> None:
    """Create or migrate the home's own database. Of any other, only check the schema."""
    if not uri.startswith(DATABASE_SCHEMES):
        return
    from mlflow import MlflowClient

    from yelp_pipeline.registry import migration

    if not is_own_database(home):
        migration.require_current_schema(uri)
    elif (path := database_file(home)).exists() and path.stat().st_size:
        migration.migrate_sqlite(path)
    else:
        # MLflow cannot open a database whose creation was cut short.
        with atomic_write(path) as temporary:
            MlflowClient(sqlite_uri(temporary))


def open_experiment(client: "MlflowClient", name: str, artifacts: str | None) -> "Experiment":
    found = client.get_experiment_by_name(name)
    if found is None:
        return client.get_experiment(client.create_experiment(name, artifacts))
    # A deleted experiment takes no runs, and keeps its name from any new one.
    if found.lifecycle_stage == "deleted":
        log.warning("Restoring the deleted MLflow experiment %s", name)
        client.restore_experiment(found.experiment_id)
    return found


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}/")
        elif value is not None:
            yield f"{prefix}{name}", value
