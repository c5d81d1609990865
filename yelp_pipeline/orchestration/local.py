"""Run Airflow and the MLflow server on loopback, with all their state in the home.

Airflow's components are started one by one, because `airflow standalone` opens two log ports on
every network interface.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from dotenv import dotenv_values
from filelock import FileLock, Timeout

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import bundled
from yelp_pipeline.core.home import Home
from yelp_pipeline.orchestration import HISTORY, credentials, mlflow_server
from yelp_pipeline.orchestration.client import AirflowClient, is_responding
from yelp_pipeline.orchestration.services import (
    LOOPBACK,
    Services,
    python_command,
    require_free_port,
)
from yelp_pipeline.registry.tracking import tracking, tracking_uri
from yelp_pipeline.settings import CONFIG_VARIABLE, Settings
from yelp_pipeline.settings.schedule import DEFAULT_MLFLOW_URL
from yelp_pipeline.web.mount import PREFIX

log = logging.getLogger(__name__)

SHARED_SETTINGS = Path(__file__).with_name("airflow.env")
DAY_SECONDS = 86_400
COMPONENTS = {
    # Only a proxy on this machine is trusted to say that a request came over TLS.
    "api-server": ["--proxy-headers"],
    "dag-processor": [],
    "scheduler": ["--skip-serve-logs"],
    # No task is deferred, but Airflow's dashboard shows a fault when there is no triggerer.
    "triggerer": ["--skip-serve-logs"],
}


@dataclass
class Stack:
    services: Services
    airflow: AirflowClient
    airflow_url: str
    mlflow_url: str
    """These two are for browsers, and may be a proxy's."""
    serves_mlflow: bool
    """False when MLFLOW_TRACKING_URI names a server, which has its own login."""
    env: dict[str, str]

    @property
    def page_url(self) -> str:
        return f"{self.airflow_url}{PREFIX}/"

    def serve(self) -> NoReturn:
        """Run until a server dies. Trim Airflow's database and the servers' logs once a day."""
        # The page loads its libraries on its first request. Send that now, so that no user waits.
        is_responding(f"{self.airflow.url}{PREFIX}/")
        while True:
            try:
                clean_database(self.services, self.env)
            except Unavailable as error:
                log.warning("%s It will be tried again in a day.", error)
            self.services.watch(DAY_SECONDS)
            self.services.rotate_logs()


@contextmanager
def local_stack(
    settings: Settings, config: Path | None, airflow_port: int, mlflow_port: int
) -> Iterator[Stack]:
    """Start the servers, and yield once the DAGs are scheduled. Leaving the block stops them."""
    home, serves_mlflow = settings.paths, not tracking_uri(settings.paths).startswith("http")
    airflow_url = settings.schedule.airflow_url or local_url(airflow_port)
    mlflow_url = public_mlflow_url(settings, mlflow_port)
    with lock_airflow_folder(home), Services(home.airflow / "servers") as services:
        require_free_port(airflow_port, "--airflow-port")
        if serves_mlflow:
            if mlflow_port == airflow_port:
                raise PipelineError("Airflow and MLflow were given one port.", "Choose two.")
            require_free_port(mlflow_port, "--mlflow-port")
        log.info("Starting Airflow and MLflow, with their logs in %s", services.logs)
        home.inbox.mkdir(exist_ok=True)
        password = credentials.admin_password(home)
        env = airflow_environment(home, config, airflow_port, mlflow_url)
        env["AIRFLOW__API__BASE_URL"] = airflow_url
        if serves_mlflow:
            start_mlflow(services, home, mlflow_port, password, env)
        services.run("migration", python_command("-m", "airflow", "db", "migrate"), env)
        for name, options in COMPONENTS.items():
            services.start(name, python_command("-m", "airflow", name, *options), env)

        airflow = wait_for_airflow(services, local_url(airflow_port), password)
        if serves_mlflow:
            services.wait_until(lambda: is_responding(f"{local_url(mlflow_port)}/health"), "MLflow")
        yield Stack(services, airflow, airflow_url, mlflow_url, serves_mlflow, env)


def local_url(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def public_mlflow_url(settings: Settings, port: int) -> str:
    """The owner's setting, or else the server that MLFLOW_TRACKING_URI names, or else ours."""
    url = settings.schedule.mlflow_url
    if url == DEFAULT_MLFLOW_URL:
        store = tracking_uri(settings.paths)
        url = store if store.startswith("http") else local_url(port)
    return credentials.without_login(url)


def wait_for_airflow(services: Services, url: str, password: str) -> AirflowClient:
    """Wait until Airflow knows every DAG and is scheduling, and unpause them."""
    services.wait_until(lambda: is_responding(f"{url}/api/v2/version"), "Airflow's API")
    airflow = AirflowClient(url, password)
    dag_ids = {path.stem for path in bundled("dags").glob("yelp_*.py")}
    services.wait_until(lambda: dag_ids <= airflow.dag_ids(), "the DAGs to be parsed")
    services.wait_until(airflow.is_scheduling, "the scheduler")
    for dag_id in sorted(dag_ids):
        airflow.unpause(dag_id)
    return airflow


def clean_database(services: Services, env: dict[str, str]) -> None:
    """Delete old DAG runs and their tasks. Keep asset events, as the ingest reads the newest."""
    command = python_command("-m", "airflow", "db", "clean", "--tables", "dag_run,job,log,callback")
    command += ["--clean-before-timestamp", (datetime.now(UTC) - HISTORY).isoformat()]
    # Delete in small batches, because the scheduler cannot write to SQLite during each one.
    options = ["--batch-size", "500", "--skip-archive", "--yes", "--error-on-cleanup-failure"]
    services.run("cleanup", command + options, env)


@contextmanager
def lock_airflow_folder(home: Home) -> Iterator[None]:
    """Create Airflow's folder for its owner alone, and lock it against a second `up`."""
    home.claim()
    home.airflow.mkdir(mode=0o700, exist_ok=True)
    home.airflow.chmod(0o700)
    try:
        lock = FileLock(home.airflow / "up.lock").acquire(blocking=False)
    except Timeout as error:
        cause = f"`up` is already running for {home.root}."
        raise PipelineError(cause, "Use that one, or stop it first.") from error
    with lock:
        yield


def airflow_environment(
    home: Home, config: Path | None, port: int, mlflow_url: str
) -> dict[str, str]:
    # Inherited AIRFLOW variables belong to another Airflow, whose database must not be migrated.
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")
    }
    overrides = {
        "AIRFLOW_HOME": home.airflow,
        "AIRFLOW_CONFIG": credentials.airflow_config(home),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_uri(home.airflow / "airflow.db"),
        "AIRFLOW__CORE__DAGS_FOLDER": bundled("dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": bundled("plugins"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": credentials.password_file(home),
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{local_url(port)}/execution/",
        # These limits let one task start while another works, and leave a slot for a rollback.
        "AIRFLOW__CORE__MAX_ACTIVE_TASKS_PER_DAG": 2,
        "AIRFLOW__CORE__PARALLELISM": 5,
        "AIRFLOW__SCHEDULER__MP_START_METHOD": "forkserver",
        "AIRFLOW__CORE__MP_FORKSERVER_PRELOAD": "yelp_pipeline.orchestration.preload",
        "AIRFLOW__API__HOST": LOOPBACK,
        "AIRFLOW__API__PORT": port,
        "YELP_PIPELINE_HOME": home.root,
        "YELP_PIPELINE_SCHEDULE__MLFLOW_URL": mlflow_url,
        "no_proxy": f"{LOOPBACK},{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}",
    } | ({CONFIG_VARIABLE: config.absolute()} if config else {})
    variables = dotenv_values(SHARED_SETTINGS) | overrides
    return inherited | {name: str(value) for name, value in variables.items()}


def database_uri(path: Path) -> str:
    """SQLAlchemy would decode a `%20` in the path, and cut the path at a `?`."""
    return f"sqlite:///{quote(str(path))}"


def start_mlflow(
    services: Services, home: Home, port: int, password: str, env: dict[str, str]
) -> None:
    """Start the server for people to use. Tasks write to the database directly, as `run` does."""
    # Create the database first, or the server and a task would race to create it.
    with tracking(home):
        pass
    options = ["--host", LOOPBACK, "--port", str(port), "--no-serve-artifacts"]
    variables = {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(home),
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": (home.mlflow / "artifacts").as_uri(),
        "MLFLOW_ACCOUNTS_URI": database_uri(credentials.mlflow_accounts(home)),
        "MLFLOW_AUTH_ADMIN_PASSWORD": password,
        "MLFLOW_PUBLIC_URL": env["YELP_PIPELINE_SCHEDULE__MLFLOW_URL"],
    }
    services.start(
        "mlflow-server", python_command("-m", mlflow_server.__name__, *options), env | variables
    )
