"""The product as it is installed elsewhere: from its wheel, in an environment of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from yelp_pipeline.orchestration.services import free_ports

pytestmark = pytest.mark.system

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


@pytest.mark.skipif(not UV.exists(), reason="it installs with the uv that make puts in .venv")
def test_the_demo_runs_and_airflow_starts_outside_the_checkout(tmp_path):
    def run(*words):
        return subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(UV, "build", "--quiet", "--out-dir", ".", ROOT)
    run(UV, "venv", "--quiet", "--python", sys.executable)
    [wheel] = tmp_path.glob("*.whl")
    pinned = ["--constraints", ROOT / "requirements.txt"]
    run(UV, "pip", "install", "--quiet", "--python", ".venv", *pinned, wheel)
    program = tmp_path / ".venv/bin/yelp-pipeline"

    assert len(json.loads(run(program, "demo", "--json"))["recommendations"]) == 10
    assert json.loads(run(program, "run", "--home", "var/demo", "--json"))["live"]

    # It announces the addresses only when Airflow has parsed the DAGs and they are unpaused.
    airflow, mlflow = map(str, free_ports(2))
    command = [program, "up", "--json", "--airflow-port", airflow, "--mlflow-port", mlflow]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as up:
        announced = up.stdout.readline().decode()
        up.send_signal(signal.SIGTERM)
    assert f"127.0.0.1:{airflow}" in announced
