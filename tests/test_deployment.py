import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from dotenv import dotenv_values

ROOT = Path(__file__).parent.parent
COMPOSE = ROOT / "docker-compose.yaml"
SERVICES = yaml.safe_load(COMPOSE.read_text())["services"]


def make_secrets(folder):
    subprocess.run([sys.executable, ROOT / "deploy/secrets.py"], cwd=folder, check=True)
    return dotenv_values(folder / ".env")


def test_secrets_are_private_distinct_and_kept(tmp_path):
    (tmp_path / ".env").write_text("WORKERS=3")
    first = make_secrets(tmp_path)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600
    assert first["WORKERS"] == "3" and len(set(first.values())) == len(first) == 9
    assert make_secrets(tmp_path) == first


def test_an_older_file_gains_the_missing_secrets_and_keeps_the_rest(tmp_path):
    older = "# Ours\nexport POSTGRES_PASSWORD=kept\nAIRFLOW_ADMIN_PASSWORD=too\nREDIS_PASSWORD=\n"
    (tmp_path / ".env").write_text(older)
    values = make_secrets(tmp_path)
    assert (tmp_path / ".env").read_text().startswith(older)
    assert (values["POSTGRES_PASSWORD"], values["AIRFLOW_ADMIN_PASSWORD"]) == ("kept", "too")
    assert len(values["MLFLOW_ADMIN_PASSWORD"]) == len(values["REDIS_PASSWORD"]) == 64


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert len(ports) == 3 and all(port.startswith("127.0.0.1:") for port in ports)


def test_every_server_has_a_health_check():
    assert [name for name, each in SERVICES.items() if "healthcheck" not in each] == ["migration"]


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_compose_takes_the_file_with_secrets_and_only_with_them(tmp_path):
    check = ["docker-compose", "--env-file", tmp_path / ".env", "-f", COMPOSE, "config", "--quiet"]
    (tmp_path / ".env").touch()
    assert "make secrets" in subprocess.run(check, capture_output=True, text=True).stderr
    make_secrets(tmp_path)
    subprocess.run(check, check=True)
