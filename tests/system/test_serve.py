"""`serve` as a process, read as the manual shows."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import httpx2
import pytest

from tests.test_deployment import SERVICES
from tests.test_docs import blocks

pytestmark = pytest.mark.system

PROGRAM = Path(sys.executable).with_name("yelp-pipeline")


@contextmanager
def running(command, **options):
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, **options) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0


@pytest.fixture
def url(second):
    """The server of the home `./var` in the scenario's folder."""
    (second.root / "var").symlink_to(second.home.root)
    with running([PROGRAM, "serve", "--port", "0"], cwd=second.root) as url:
        yield url


def test_it_follows_the_live_release_and_no_request_fails(second, first_release, url):
    [blocked] = second.most_listed(1)
    earlier = {row[0] for row in first_release.lists()}
    user = min(earlier & {row[0] for row in second.lists() if row[2] == blocked})
    assert url.startswith("http://127.0.0.1:")
    assert stat.S_IMODE(second.home.serve_token.stat().st_mode) == 0o600
    assert "Choose another" in second.refuse("serve", "--port", url.rpartition(":")[2])

    _, script = blocks("serving.md", "sh")
    script = script.replace("http://127.0.0.1:8000", url).replace("USER_ID", user)
    env = os.environ | {"no_proxy": "*"}
    shown = subprocess.check_output(["bash", "-ec", script], cwd=second.root, env=env)
    assert json.loads(shown)["recommendations"]

    headers = {"Authorization": f"Bearer {second.home.serve_token.read_text()}"}
    client = httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False)
    stop, live = threading.Event(), [second.live.id]

    def get(**options):
        response = client.get("/recommendations", params={"user_id": user} | options)
        return response.raise_for_status().json()

    def read(options):
        seen = []
        while not stop.wait(0.02):
            seen.append(get(**options)["release_id"])
        return [release_id for release_id, _ in groupby(seen)]

    with client, ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, options) for options in ({}, {"top": 30})]
        try:
            for words in ["block", "--", blocked], ["rollback"]:
                second.ask(*words)
                live.append(second.live.id)
                for answer in get(), get(top=30):
                    assert answer["release_id"] == live[-1] and blocked not in str(answer)
        finally:
            stop.set()
        for reader in readers:
            assert reader.result() in (live, live[:-1])


def test_the_compose_service_is_healthy_and_takes_its_token(first_release):
    service = SERVICES["serve"]
    given = {"/data/home": str(first_release.home.root), "${SERVE_TOKEN:?run make secrets}": "ours"}
    env = os.environ | {name: given[value] for name, value in service["environment"].items()}
    here = {"yelp-pipeline": PROGRAM, "0.0.0.0": "127.0.0.1", "8000": "0"}
    with running([here.get(word, word) for word in service["command"]], env=env) as url:
        check = service["healthcheck"]["test"][-1].replace("http://serve:8000", url)
        subprocess.run([sys.executable, "-c", check], env=env | {"no_proxy": "*"}, check=True)
        headers, user = {"Authorization": "Bearer ours"}, {"user_id": first_release.lists()[0][0]}
        with httpx2.Client(base_url=url, headers=headers, trust_env=False) as client:
            assert client.get("/recommendations", params=user).json()["recommendations"]
    assert not first_release.home.serve_token.exists()
