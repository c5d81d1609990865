import signal
import socket
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from yelp_pipeline.orchestration.services import LOOPBACK, free_ports

pytestmark = pytest.mark.system

PROGRAM = Path(sys.executable).with_name("yelp-pipeline")


def refusal(home, airflow_port, mlflow_port):
    options = ["--home", home, "--airflow-port", airflow_port, "--mlflow-port", mlflow_port]
    result = subprocess.run([PROGRAM, "up", *map(str, options)], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" not in result.stderr
    return result.stderr


def family(up):
    return psutil.Process(up.process.pid).children(recursive=True)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_listens_on_its_two_loopback_ports_and_talks_to_nobody_else(published):
    sockets = []
    for process in family(published):
        # Airflow hides the processes that run tasks from all but root.
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            sockets += process.net_connections()
    ports = {httpx2.URL(published.printed[name]).port for name in ("airflow_url", "mlflow_url")}
    listening = {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
    assert listening == {(LOOPBACK, port) for port in ports}
    assert {each.raddr.ip for each in sockets if each.raddr} <= {LOOPBACK}


def test_only_the_owner_has_the_password(up):
    folder = up.settings.paths.airflow
    secrets = folder, Path(up.printed["password_file"]), folder / "airflow.cfg"
    assert [stat.S_IMODE(path.stat().st_mode) for path in secrets] == [0o700, 0o600, 0o600]
    logs = [up.services.log("up"), *folder.glob("servers/*.log")]
    assert not any(up.airflow.password in log.read_text() for log in logs)
    assert httpx2.get(f"{up.airflow.url}/api/v2/dags", trust_env=False).status_code == 401


def test_the_dags_are_there_and_unpaused(up):
    dags = up.airflow.call("GET", "dags")["dags"]
    names = {f"yelp_{name}" for name in ("ingest", "refresh", "rollback", "health", "study")}
    assert {dag["dag_id"]: dag["is_paused"] for dag in dags} == dict.fromkeys(names, False)
    assert up.airflow.call("GET", "plugins/importErrors")["import_errors"] == []


def test_the_database_is_cleaned_after_the_start(up):
    log = up.settings.paths.airflow / "servers/cleanup.log"
    up.wait(lambda: log.exists() and "Checking table dag_run" in log.read_text())


def test_another_airflow_is_left_alone(up):
    assert not (up.services.logs / "theirs.db").exists()


def test_a_home_has_one_up(up):
    assert "already running" in refusal(up.settings.home, *free_ports(2))


def test_a_port_in_use_is_named(tmp_path):
    [free] = free_ports(1)
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        message = refusal(tmp_path, free, port)
    assert f"Port {port} is in use" in message and "--mlflow-port" in message


def test_sigterm_leaves_no_process(own_up):
    processes = family(own_up)
    own_up.process.send_signal(signal.SIGTERM)
    assert own_up.process.wait() == 0
    assert len(processes) > 4 and not any(map(is_alive, processes))
