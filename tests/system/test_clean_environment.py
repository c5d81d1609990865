"""The registered models where the pipeline is not installed, with only their own requirements."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx2
import pandas as pd
import pytest

from tests.registry.test_registry import ASK_CHAMPIONS, questions_for
from tests.system.test_wheel import ROOT, UV
from yelp_pipeline.orchestration.services import LOOPBACK, Services, free_ports
from yelp_pipeline.registry.local_store import local_files
from yelp_pipeline.registry.models import MODELS, model_class
from yelp_pipeline.registry.tracking import tracking_uri

pytestmark = pytest.mark.system


@pytest.mark.skipif(not UV.exists(), reason="it installs with the uv that make puts in .venv")
def test_all_four_answer_as_predict_does_and_mlflow_serves_them(first, tmp_path):
    python, uri = tmp_path / ".venv/bin/python", tracking_uri(first.home)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env |= {"PATH": f"{python.parent}:{env['PATH']}", "MLFLOW_TRACKING_URI": uri}
    # A server that is terminated leaves its unpacked code in the temporary folder.
    env["TMPDIR"] = str(tmp_path)

    def run(*words, **options):
        return subprocess.run(words, cwd=tmp_path, env=env, text=True, check=True, **options)

    runs = first.live.manifest.mlflow_run_ids
    files = [local_files(first.home, runs[name]) / "requirements.txt" for name in MODELS]
    [required] = set(map(Path.read_text, files))
    assert "yelp" not in required and "airflow" not in required
    run(UV, "venv", "--quiet", "--python", sys.executable)
    # Constraints add no package. They only choose versions that are already downloaded.
    pinned = ["--constraints", ROOT / "requirements.txt"]
    run(UV, "pip", "install", "--quiet", "--python", python, *pinned, "--requirements", files[0])

    questions = questions_for(first)
    expected = {
        name: model_class(name).load(first.live.model_folder(name)).predict(pd.DataFrame(rows))
        for name, rows in questions.items()
    }
    [port] = free_ports(1)
    serve = [python.with_name("mlflow"), "models", "serve", "--env-manager", "local"]
    serve += ["-m", "models:/quality@champion", "--host", LOOPBACK, "--port", str(port)]
    http = httpx2.Client(base_url=f"http://{LOOPBACK}:{port}", timeout=120, trust_env=False)

    def is_up():
        with suppress(httpx2.TransportError):
            return http.get("/ping").is_success

    with Services(tmp_path) as services, http:
        services.start("model", serve, env, cwd=tmp_path)
        asked = run(
            python, "-c", ASK_CHAMPIONS, uri, input=json.dumps(questions), stdout=subprocess.PIPE
        )
        services.wait_until(is_up, "the model's server")
        served = http.post("/invocations", json={"dataframe_records": questions["quality"]})

    assert json.loads(asked.stdout) == {name: e.to_dict("list") for name, e in expected.items()}
    assert served.json() == {"predictions": expected["quality"].to_dict("records")}
