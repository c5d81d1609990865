import shutil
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

from tests.scenario import manifest_of
from tests.system.proxy import Proxy, needs_proxy
from yelp_pipeline.core.files import bundled
from yelp_pipeline.orchestration.services import LOOPBACK, free_ports

pytestmark = pytest.mark.system

PROGRAM = Path(sys.executable).with_name("yelp-pipeline")
MODELS = "/api/2.0/mlflow/registered-models/search"
ALIAS = "/api/2.0/mlflow/registered-models/alias"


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
    secrets = [Path(up.printed["password_file"]), folder / "airflow.cfg"]
    secrets += [folder / "mlflow-accounts.db"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}
    logs = [up.services.log("up"), *folder.glob("servers/*.log")]
    assert not any(up.airflow.password in log.read_text() for log in logs)
    for process in family(up):
        with suppress(psutil.NoSuchProcess):
            assert up.airflow.password not in " ".join(process.cmdline())
    assert httpx2.get(f"{up.airflow.url}/api/v2/dags", trust_env=False).status_code == 401


def test_mlflow_needs_the_printed_login(published):
    assert published.printed["login_for"] == ["Airflow", "MLflow"]
    alias = {"name": "rating", "alias": "trial", "version": "1"}
    report = {
        "run_id": manifest_of(published.live)["mlflow_run_ids"]["refresh"],
        "path": "report.html",
    }
    with published.mlflow as mlflow:
        for login in None, ("admin", "not the password"):
            assert mlflow.get("/", auth=login).status_code == 401
            assert mlflow.get(MODELS, auth=login).status_code == 401
            assert mlflow.post(ALIAS, json=alias, auth=login).status_code == 401
            assert mlflow.get("/get-artifact", params=report, auth=login).status_code == 401
        assert len(mlflow.get(MODELS).json()["registered_models"]) == 4
        assert "Sample user" in mlflow.get("/get-artifact", params=report).text


def test_mlflow_s_assistant_is_off(up):
    with up.mlflow as mlflow:
        assert mlflow.get("/ajax-api/3.0/mlflow/assistant/config").status_code == 404


def test_mlflow_caches_its_password_checks(up):
    def fastest(mlflow, **login):
        return min(mlflow.get("/version", **login).elapsed for _ in range(10))

    # A wrong password is hashed on every request.
    with up.mlflow as mlflow:
        assert fastest(mlflow) * 3 < fastest(mlflow, auth=("admin", "not the password"))


def test_a_home_with_an_odd_path_can_move_and_change_its_password(start_up, tmp_path):
    homes = tmp_path / "homes"
    with start_up(tmp_path, homes / "a%20b c?d") as up:
        old_login = "admin", up.airflow.password
        up.airflow.call("POST", "variables", {"key": "kept", "value": "yes"})
    home = up.settings.home.rename(homes / "e?f %41")
    (home / "airflow/passwords.json").write_text('{"admin": "a new %password"}')
    with start_up(tmp_path, home) as up, up.mlflow as mlflow:
        assert up.airflow.call("GET", "variables/kept")["value"] == "yes"
        assert mlflow.get(MODELS).status_code == 200
        assert mlflow.get(MODELS, auth=old_login).status_code == 401
    assert list(homes.iterdir()) == [home]


def test_the_password_of_another_mlflow_is_not_shown(published, start_up, tmp_path, monkeypatch):
    url, password = published.printed["mlflow_url"], published.airflow.password
    shutil.copytree(published.settings.paths.published, tmp_path / "home/published", symlinks=True)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", f"//admin:{password}@"))
    with start_up(tmp_path) as up:
        page = up.airflow.http.get("/recommendations/").text
    assert (up.printed["mlflow_url"], up.printed["login_for"]) == (url, ["Airflow"])
    assert f'href="{url}/#/experiments/' in page
    logs = [up.services.log("up"), *up.settings.paths.airflow.glob("servers/*.log")]
    assert not any(password in text for text in [page, *map(Path.read_text, logs)])


@needs_proxy
def test_both_servers_work_behind_a_proxy(first, start_up, tmp_path, monkeypatch):
    proxy, ports = Proxy(), free_ports(2)
    monkeypatch.setenv("YELP_PIPELINE_SCHEDULE__AIRFLOW_URL", proxy.airflow_url)
    monkeypatch.setenv("YELP_PIPELINE_SCHEDULE__MLFLOW_URL", proxy.mlflow_url)
    with start_up(tmp_path, first.home.root, ports) as up:
        assert up.printed["airflow_url"] == proxy.airflow_url
        assert f'href="{proxy.mlflow_url}/#/' in up.airflow.http.get("/recommendations/").text
        proxy.start(up.services, *ports)
        proxy.check(up.airflow.password, up.airflow.password)


def test_the_dags_are_there_and_unpaused(up):
    dags = up.airflow.call("GET", "dags")["dags"]
    names = {path.stem for path in bundled("dags").glob("*.py")}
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
