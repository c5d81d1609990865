"""An erasure that is killed, and one whose models are on an MLflow server."""

import os

import pytest

from tests.leaver import leavers, others_rows, traces
from tests.system.doomed import ERASURE_STAGES, kill
from tests.traces import files_with
from yelp_pipeline.orchestration.client import is_responding
from yelp_pipeline.orchestration.services import Services, free_ports, python_command
from yelp_pipeline.registry.local_store import artifact_root
from yelp_pipeline.registry.packing import is_intact
from yelp_pipeline.release.reader import Release

pytestmark = pytest.mark.system


def test_an_erasure_that_is_killed_at_every_stage_ends_as_an_undisturbed_one(leaving):
    first_stage, *stages = ERASURE_STAGES
    kill(leaving, first_stage, "forget", *leavers(leaving))
    assert "`forget` yet" in leaving.invoke("status").output
    leaving.ask("forget", *leavers(leaving))
    before, models = others_rows(leaving), list(artifact_root(leaving.home).glob("*/*/model"))

    for stage in stages:
        kill(leaving, stage, "forget", "--now")
        assert "was cut short" in leaving.invoke("status").output
        assert leaving.live.is_intact()
    leaving.ask("forget", "--now")

    assert traces(leaving) == []
    assert others_rows(leaving) == before
    assert all(release.is_intact() for release in Release.all(leaving.home))
    assert models and all(map(is_intact, models))
    assert leaving.ask("status")["erasure"]["due_at"] is None
    leaving.ask("rollback")
    assert not {row[0] for row in leaving.lists()} & {*leavers(leaving)}


def test_the_versions_on_a_server_are_erased(first, tmp_path, monkeypatch):
    [port] = free_ports(1)
    url, store = f"http://127.0.0.1:{port}", tmp_path / "server"
    command = python_command("-m", "mlflow", "server", "--port", str(port), "--workers", "1")
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/server.db"]
    command += ["--artifacts-destination", str(store)]
    with Services(tmp_path / "logs") as services:
        services.start(
            "mlflow", command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        )
        services.wait_until(lambda: is_responding(f"{url}/health"), "MLflow")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        first.ask("take-over")
        user = first.lists()[0][0]
        assert files_with(store, user)

        first.ask("forget", user, "--now")

        assert files_with(store, user) == files_with(first.home.root, user) == []
        assert first.ask("status", "--full")["healthy"]
