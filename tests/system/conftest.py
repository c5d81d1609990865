"""One real `yelp-pipeline up` for all the tests that need Airflow, since it is slow to start."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from tests.system.servers import SECRET, Postgres
from yelp_pipeline.core.home import Home
from yelp_pipeline.orchestration import credentials
from yelp_pipeline.orchestration.client import AirflowClient
from yelp_pipeline.orchestration.local import local_url, lock_airflow_folder
from yelp_pipeline.orchestration.services import Services, free_ports
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings, load_settings

PROGRAM = str(Path(sys.executable).with_name("yelp-pipeline"))
# Several shards, and no run that a test did not ask for.
CONFIG = """
threads = 2
shard_users = 400
[schedule]
ingest = ""
# Airflow backfills only a DAG that has a schedule.
refresh = "0 3 29 2 *"
health = ""
[training]
require_approval = true
[recommenders.als]
path = "als_recommender:ALS"
options = { factors = 8, regularization = 10 }
"""
# Each is also the name of an account with that role.
ROLES = "viewer", "user"


@dataclass
class Up:
    services: Services
    airflow: AirflowClient
    settings: Settings
    printed: dict

    @property
    def process(self):
        return self.services.running["up"]

    @property
    def site(self):
        """A folder on the tasks' path, to install packages in."""
        return self.services.logs / "site"

    @property
    def mlflow(self):
        """A client of MLflow's REST API, with the login that `up` printed."""
        login = self.printed["user"], self.airflow.password
        url = self.printed["mlflow_url"]
        return httpx2.Client(base_url=url, auth=login, timeout=120, trust_env=False)

    def page_as(self, role):
        """A client of the Recommendations page, logged in to one of the accounts in `ROLES`."""
        password = json.loads(Path(self.printed["password_file"]).read_text())[role]
        login = self.airflow.http.post("/auth/token", json={"username": role, "password": password})
        headers = {"Authorization": f"Bearer {login.json()['access_token']}"}
        url = self.printed["recommendations_url"]
        return httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def wait(self, look, what="Airflow"):
        return self.services.wait_until(look, what, seconds=540)

    def finish(self, run, outcome="success"):
        assert self.wait(run.outcome, run.path) == outcome, run.states()
        return run

    def ingest(self, **form):
        """Run `yelp_ingest`, and return the run of `yelp_refresh` that it sets off."""
        run = self.finish(self.airflow.trigger("yelp_ingest", **form))
        assert run.states() == {"ingest": "success"}
        return self.wait(lambda: run.triggered("yelp_refresh"))

    @property
    def live(self):
        return Release.live(self.settings.paths)


@contextmanager
def running_up(folder, home=None, ports=None):
    config, home = folder / "settings.toml", home or folder / "home"
    config.write_text(CONFIG)
    ports = [str(port) for port in ports or free_ports(2)]
    command = [PROGRAM, "up", "--home", str(home), "--config", config.name, "--json"]
    command += ["--airflow-port", ports[0], "--mlflow-port", ports[1]]
    # `up` must not touch an Airflow that its caller's shell is set up for.
    env = os.environ | {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{folder}/theirs.db"}
    (folder / "site").mkdir(exist_ok=True)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), f"{folder}/site"]))
    with Services(folder) as services:
        services.start("up", command, env, cwd=folder)

        def answer():
            lines = services.log("up").read_text().splitlines()
            return next((json.loads(line) for line in lines if line.startswith("{")), None)

        printed = services.wait_until(answer, "the addresses")
        password = json.loads(Path(printed["password_file"]).read_text())[printed["user"]]
        airflow = AirflowClient(local_url(ports[0]), password)
        try:
            yield Up(services, airflow, load_settings(config, home=home), printed)
        finally:
            services.running["up"].terminate()
            services.running["up"].wait()


def add_accounts(home):
    """Add an account for each role, in the way that docs/web.md describes."""
    with lock_airflow_folder(home):
        passwords = {"admin": credentials.admin_password(home)}
        passwords |= {role: secrets.token_hex(12) for role in ROLES}
        credentials.password_file(home).write_text(json.dumps(passwords))
        users = ",".join(f"{name}:{name}" for name in passwords)
        config = credentials.airflow_config(home)
        setting = f"[core]\nsimple_auth_manager_users = {users}\n"
        config.write_text(config.read_text().replace("[core]\n", setting))


@pytest.fixture(scope="session")
def up(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    add_accounts(Home(home := folder / "the team's home"))
    with running_up(folder, home) as running:
        yield running


@pytest.fixture(scope="session")
def start_up():
    """For a test that brings its own home."""
    return running_up


@pytest.fixture
def own_up(tmp_path):
    """For a test that ends it."""
    with running_up(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def empty_runs(up):
    """Both DAGs, run before any data has arrived."""
    runs = [up.airflow.trigger(dag_id) for dag_id in ("yelp_ingest", "yelp_refresh")]
    return [up.finish(run) for run in runs]


@pytest.fixture(scope="session")
def first_refresh(up, empty_runs, small_source):
    """The run of `yelp_refresh` that made the first release, and that release."""
    return up.finish(up.ingest(source=str(small_source))), up.live


@pytest.fixture(scope="session")
def published(up, first_refresh):
    """`up`, with a live release."""
    return up


@pytest.fixture(scope="session")
def lists_of():
    query = "SELECT * EXCLUDE (release_id) FROM recommendations ORDER BY user_id, rank"
    return lambda release: release.connect().sql(query).fetchall()


@pytest.fixture(scope="session")
def lists_of_run(small_source, lists_of, built_once):
    """What `run` publishes from the small source, in one shard and on three threads."""

    def build(home):
        command = [PROGRAM, "run", "--home", home, "--source", small_source]
        subprocess.run(command, env=os.environ | {"YELP_PIPELINE_THREADS": "3"}, check=True)

    lists = lists_of(Release.live(Home(built_once("run", build))))
    assert len(lists) > 5000
    return lists


@pytest.fixture(scope="module")
def postgres():
    with Postgres.running() as server:
        with server.connect() as admin:
            for role in ("pipeline", "reader"):
                admin.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{SECRET}'")
        yield server


@pytest.fixture
def database(postgres, monkeypatch):
    """A role that is no superuser owns a new database, and `reader` has no rights in it yet."""
    with postgres.connect() as admin:
        admin.execute("DROP DATABASE IF EXISTS lists WITH (FORCE)")
        admin.execute("CREATE DATABASE lists OWNER pipeline")
    monkeypatch.setenv("YELP_PIPELINE_EXPORT__POSTGRES_URL", postgres.url("pipeline", "lists"))
    return postgres
