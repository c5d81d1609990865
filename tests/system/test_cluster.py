"""The services of docker-compose.yaml as processes on loopback, with its commands and settings."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
import sqlalchemy
import yaml
from dotenv import dotenv_values

from tests.older_mlflow import OLDER_REVISION, downgrade
from tests.system.proxy import Proxy, needs_proxy
from tests.test_docs import blocks
from yelp_pipeline.core.locks import locked
from yelp_pipeline.core.outputs import lock_of
from yelp_pipeline.orchestration import reaper
from yelp_pipeline.orchestration.client import is_responding
from yelp_pipeline.orchestration.local import wait_for_airflow
from yelp_pipeline.orchestration.services import LOOPBACK, Services, free_ports
from yelp_pipeline.refresh.graph import output_of
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

# Debian keeps PostgreSQL's server programs off the path.
PATH = os.pathsep.join(
    [
        str(Path(sys.executable).parent),
        os.environ["PATH"],
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
)
MISSING = [
    name for name in ("postgres", "redis-server", "celery") if not shutil.which(name, path=PATH)
]
pytestmark = [
    pytest.mark.system,
    needs_proxy,
    pytest.mark.skipif(bool(MISSING), reason=f"needs {', '.join(MISSING)}"),
]

ROOT = Path(__file__).parents[2]
ADDRESSES = "postgres:5432", "redis:6379", "mlflow:5000", "api-server:8080"
# A default may hold another variable, and this matches the inner one.
VARIABLE = re.compile(r"\${(\w+):[-?]([^{}]*)}")
WORKERS = "worker-1", "worker-2"
SHARDS = 3
FOR_THE_TEST = {
    "YELP_PIPELINE_THREADS": "1",
    "YELP_PIPELINE_SHARD_USERS": "300",
    "YELP_PIPELINE_SCHEDULE__INGEST": "",
    "YELP_PIPELINE_SCHEDULE__REFRESH": "",
    "YELP_PIPELINE_SCHEDULE__HEALTH": "",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT_CHECK_INTERVAL": "1",
    # A container has a host name of its own. This reads LOGNAME, which a process can be given.
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "getpass.getuser",
}
WITHOUT_LOGIN = """
import os, mlflow
client = mlflow.MlflowClient(os.environ["MLFLOW_BACKEND_STORE_URI"])
client.create_experiment("yelp-pipeline", "mlflow-artifacts:/1")
client.create_registered_model("rating", description="From before the login")
"""


class Cluster:
    def __init__(self, services, folder):
        self.services, self.folder, self.proxy = services, folder, Proxy()
        runpy.run_path(str(ROOT / "deploy/secrets.py"))["write_secrets"](folder / ".env")
        self.secrets = dotenv_values(folder / ".env")
        names = (address.partition(":")[0] for address in ADDRESSES)
        self.ports = dict(zip(names, map(str, free_ports(len(ADDRESSES))), strict=True))
        self.compose = yaml.safe_load(self.on_loopback((ROOT / "docker-compose.yaml").read_text()))

    def on_loopback(self, text):
        """Fill in the variables as Compose does, and put hosts and volumes on this machine."""
        values = self.secrets | {
            "AIRFLOW_PORT": self.ports["api-server"],
            "MLFLOW_PORT": self.ports["mlflow"],
            "AIRFLOW_URL": self.proxy.airflow_url,
            "MLFLOW_URL": self.proxy.mlflow_url,
            "WORKERS": str(len(WORKERS)),
        }
        while VARIABLE.search(text):
            text = VARIABLE.sub(lambda each: values.get(each[1], each[2]), text)
        places = {"/app": ROOT, "/data/": f"{self.folder}/", "/home/pipeline": self.folder}
        hosts = {each: f"{LOOPBACK}:{self.ports[each.partition(':')[0]]}" for each in ADDRESSES}
        changes = {"$$": "$", "0.0.0.0": LOOPBACK} | places | hosts
        return re.sub("|".join(map(re.escape, changes)), lambda each: str(changes[each[0]]), text)

    def service(self, name, *options, host=None, **variables):
        """The command and environment of a service."""
        service, host = self.compose["services"][name], host or name
        shared = dotenv_values(ROOT / service["env_file"][0]) if "env_file" in service else {}
        machine = {"PATH": PATH, "LOGNAME": host, "AIRFLOW_HOME": str(self.folder / host)}
        inherited = {key: value for key, value in os.environ.items() if "AIRFLOW" not in key}
        env = inherited | machine | shared | service["environment"] | FOR_THE_TEST | variables
        return host, [*service["command"], *options], env

    def start_postgres(self, data):
        """What the official image does with the service's settings. It refuses to run as root."""
        given, port = self.compose["services"]["postgres"]["environment"], self.ports["postgres"]
        (data / "password").write_text(given["POSTGRES_PASSWORD"])
        owner = {"user": "nobody"} if os.getuid() == 0 else {}
        for path in [data, data / "password"] if owner else []:
            shutil.chown(path, **owner)
        env = {"PATH": PATH, "PGDATA": str(data / "data"), "PGHOST": LOOPBACK, "PGPORT": port}
        env |= {"PGUSER": given["POSTGRES_USER"], "PGPASSWORD": given["POSTGRES_PASSWORD"]}
        create = ["initdb", "--no-sync", "--encoding=UTF8", "--auth=scram-sha-256"]
        create += ["--pwfile=password", f"--username={given['POSTGRES_USER']}"]
        self.services.run("initdb", create, env, cwd=data, **owner)
        serve = ["postgres", "-F", "-h", LOOPBACK, "-k", ""]
        self.services.start("postgres", serve, env, cwd=data, **owner)
        self.services.wait_until(lambda: subprocess.call(["pg_isready", "-q"], env=env) == 0, "it")
        (script := self.folder / "databases.sql").write_text(
            self.compose["configs"]["databases"]["content"]
        )
        self.services.run("databases", ["psql", "-X", "-f", str(script), "postgres"], env)

    def register_without_login(self):
        """Leave an experiment and a model with no owner, as an older server without a login did."""
        *_, env = self.service("mlflow")
        self.services.run("older-mlflow", [sys.executable, "-c", WITHOUT_LOGIN], env)
        downgrade(env["MLFLOW_BACKEND_STORE_URI"])

    def sql(self, database, statement):
        """The first value that the statement returns."""
        url = sqlalchemy.make_url(self.service("mlflow")[2]["MLFLOW_BACKEND_STORE_URI"])
        engine = sqlalchemy.create_engine(url.set(database=database), poolclass=sqlalchemy.NullPool)
        with engine.begin() as connection:
            return connection.scalar(sqlalchemy.text(statement))

    def start(self, data):
        services, ports = self.services, self.ports
        self.start_postgres(data)
        redis = self.service("redis", "--bind", LOOPBACK, "--port", ports["redis"])
        services.start(*redis, cwd=self.folder)
        self.register_without_login()
        services.run(*self.service("migration"))
        services.start(*self.service("mlflow", "--port", ports["mlflow"]), cwd=self.folder)
        services.start(*self.service("api-server", AIRFLOW__API__PORT=ports["api-server"]))
        for name in "scheduler", "dag-processor", "triggerer":
            services.start(*self.service(name))
        for host in WORKERS:
            services.start(*self.service("worker", host=host))
        services.start(*self.service("urgent-worker"))
        self.proxy.start(services, ports["api-server"], ports["mlflow"])
        services.wait_until(
            lambda: is_responding(f"http://{LOOPBACK}:{ports['mlflow']}/health"), "MLflow"
        )
        url = f"http://{LOOPBACK}:{ports['api-server']}"
        self.airflow = wait_for_airflow(services, url, self.secrets["AIRFLOW_ADMIN_PASSWORD"])

    def check_health(self, name):
        """Run the service's health check, which raises if it fails."""
        form, *test = self.compose["services"][name]["healthcheck"]["test"]
        command = ["sh", "-c", *test] if form == "CMD-SHELL" else test
        *_, env = self.service(name)
        self.services.run(f"{name}-health", command, env)

    def kill(self, host):
        process = self.services.running.pop(host)
        reaper.stop(process.pid, grace_seconds=0)
        process.wait()


@pytest.fixture
def cluster(tmp_path):
    # PostgreSQL's user cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as data, Services(tmp_path / "servers") as services:
        cluster = Cluster(services, tmp_path)
        cluster.start(Path(data))
        yield cluster


def check_mlflow_login(cluster):
    url = f"http://{LOOPBACK}:{cluster.ports['mlflow']}"
    login = "admin", cluster.secrets["MLFLOW_ADMIN_PASSWORD"]
    rating = "/api/2.0/mlflow/registered-models/get?name=rating"
    with httpx2.Client(base_url=url, auth=login, timeout=120, trust_env=False) as mlflow:
        for path in rating, "/api/2.0/mlflow-artifacts/artifacts":
            assert mlflow.get(path, auth=None).status_code == 401
        assert mlflow.get("/ajax-api/3.0/mlflow/assistant/config").status_code == 404
        model = mlflow.get(rating).json()["registered_model"]
    assert model["description"] == "From before the login"
    assert model["aliases"] == [{"alias": "champion", "version": "1"}]
    logs = [*cluster.services.logs.glob("*.log"), *(cluster.folder / "logs").rglob("*.log")]
    assert not any(login[1] in log.read_text() for log in logs)


def check_the_queues_of_busy_workers(cluster, refresh):
    """The refresh queues nothing more, a task may wait for hours, and an urgent one need not."""
    wait, ingest = cluster.services.wait_until, cluster.airflow.trigger("yelp_ingest")
    backdate = """UPDATE task_instance SET queued_dttm = now() - interval '11 minutes'
        WHERE task_id = 'ingest' AND state = 'queued'
        AND queued_dttm > now() - interval '10 minutes' RETURNING true"""
    # By default Airflow fails the task the third time.
    for _ in range(4):
        assert wait(lambda: cluster.sql("airflow", backdate) or ingest.outcome(), "a task") is True
    urgent = cluster.airflow.trigger("yelp_rollback", action="resume")
    wait(urgent.outcome, "the urgent worker")
    tasks = {task["task_id"]: (task["state"], task["hostname"]) for task in urgent.tasks()}
    assert tasks["choose"] == ("success", "urgent-worker")
    assert "queued" not in [task["state"] for task in refresh.tasks()]
    assert ingest.outcome() is None
    return ingest


def check_the_manual(cluster):
    """The backup of MLflow's database, the proxy, and the command that removes old runs."""
    backup = f"mlflow_{OLDER_REVISION}"
    assert cluster.sql(backup, "SELECT version_num FROM alembic_version") == OLDER_REVISION
    assert cluster.sql(backup, "SELECT name FROM registered_models") == "rating"
    secrets = cluster.secrets
    cluster.proxy.check(secrets["AIRFLOW_ADMIN_PASSWORD"], secrets["MLFLOW_ADMIN_PASSWORD"])
    [clean] = [block for block in blocks("deployment.md", "sh") if "db clean" in block]
    # The host's `date` may be that of macOS. The container's shell does not see these functions.
    host = 'date() { false; }; docker() { shift 4; "$@"; }; '
    cluster.services.run("clean", ["sh", "-c", host + clean], cluster.service("scheduler")[2])


@pytest.mark.timeout(1200)
def test_a_worker_is_killed_and_the_lists_are_those_of_run(
    cluster, small_source, lists_of, lists_of_run
):
    settings = Settings(home=cluster.folder / "home")
    assert settings.paths.inbox.is_dir()
    ingest = cluster.airflow.trigger("yelp_ingest", source=str(small_source))
    run = cluster.services.wait_until(lambda: ingest.triggered("yelp_refresh"), "the refresh")

    def wait(look):
        found = cluster.services.wait_until(lambda: look() or run.outcome(), "the refresh", 900)
        assert found != "failed", run.states()
        return found

    def hosts(state):
        shards = (task for task in run.tasks() if task["task_id"] == "lists")
        return {task["map_index"]: task["hostname"] for task in shards if task["state"] == state}

    [path] = wait(lambda: list(settings.paths.runs.glob("*/plan.json")))
    plan = Plan.load(settings, path.parent.name)
    assert plan.shards == SHARDS

    # Holding the shards' locks keeps their tasks running for as long as the test needs.
    with ExitStack() as stack:
        holds = [stack.enter_context(ExitStack()) for _ in range(SHARDS)]
        for shard, hold in enumerate(holds):
            hold.enter_context(locked(lock_of(output_of(plan, "lists", shard))))
        wait(lambda: len(hosts("running")) == len(WORKERS))
        waiting = check_the_queues_of_busy_workers(cluster, run)
        [last] = set(range(SHARDS)) - set(first := hosts("running"))
        for shard in first:
            holds[shard].close()
        wait(lambda: len(hosts("success")) == len(first) and last in hosts("running"))
        cluster.kill(victim := hosts("running")[last])

    wait(run.outcome)
    done = hosts("success")
    assert set(done.values()) == set(WORKERS) and done[last] != victim
    assert lists_of(Release.live(settings.paths)) == lists_of_run
    assert not (settings.paths.mlflow / "mlflow.db").exists()
    assert cluster.services.wait_until(waiting.outcome, "the task that waited") == "success"
    check_mlflow_login(cluster)
    check_the_manual(cluster)
    for name in "mlflow", "api-server", "scheduler", "dag-processor", "triggerer", "worker":
        cluster.check_health(name)
