"""`serve` as a process, read as the manual shows."""

import json
import os
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

import httpx2
import pytest

from tests.test_docs import blocks

pytestmark = pytest.mark.system

PROGRAM = Path(sys.executable).with_name("yelp-pipeline")


@pytest.fixture
def url(second):
    """The server of the home `./var` in the scenario's folder."""
    (second.root / "var").symlink_to(second.home.root)
    command = [PROGRAM, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=second.root, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0


def test_it_follows_the_live_release_and_no_request_fails(second, url):
    [blocked] = second.most_listed(1)
    user = next(row[0] for row in second.lists() if row[2] == blocked)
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
