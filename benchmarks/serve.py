"""The service under `wrk`. For any home, which it does not change: `-m benchmarks.serve HOME`."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import httpx2
import psutil

from benchmarks.harness import Bench, Row
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import MANIFEST, Release

TOKEN = "benchmark"
REQUESTS_PER_SECOND, FILTERED_MS, MEMORY_GB = 1000, 30, 1.5
SAMPLED_USERS = 200_000
# Four callers who each pause up to 150 ms make about 50 requests a second.
CALLERS, PAUSE_MS = 4, 150
SCRIPT = """
function init(args)
  requests = {}
  for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format("GET", path) end
  pause = tonumber(args[2])
  if pause == 0 then delay = nil end
end
function delay() return math.random(0, pause) end
function request() return requests[math.random(#requests)] end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"rate": %f, "count": %d, "median": %f, "p99": %f, "failed": %d}',
    summary.requests / summary.duration * 1e6, summary.requests, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def speed(bench: Bench) -> Iterator[Row]:
    yield from under_load(bench.built_home())


def under_load(home: Path, seconds: int = 20) -> Iterator[Row]:
    release = Release.live(Home(home))
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_requests(release, folder)
        go_live(release, Home(folder), "first")
        program = Path(sys.executable).with_name("yelp-pipeline")
        command = [program, "serve", "--home", folder, "--port", "0", "--json"]
        env = os.environ | {"YELP_PIPELINE_SERVE__TOKEN": TOKEN}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
            try:
                yield from measure(Server(process, folder, seconds), release)
            finally:
                process.terminate()


class Server:
    def __init__(self, process: subprocess.Popen, folder: Path, seconds: int) -> None:
        self.url = json.loads(process.stdout.readline())["url"]
        self.process, self.folder, self.seconds = psutil.Process(process.pid), folder, seconds
        self.peak_resident = self.peak_own = 0

    def watch_memory(self) -> None:
        usage = self.process.memory_info()
        self.peak_resident = max(self.peak_resident, usage.rss)
        self.peak_own = max(self.peak_own, usage.rss - getattr(usage, "shared", 0))
        time.sleep(0.1)

    def seconds_until_warm(self) -> float:
        start = time.perf_counter()
        with httpx2.Client(timeout=600, trust_env=False) as client:
            while not client.get(f"{self.url}/health").raise_for_status().json()["warm"]:
                self.watch_memory()
        return time.perf_counter() - start

    def load(self, kind: str, connections: int, pause_ms: int = 0) -> tuple[dict[str, float], str]:
        """The figures of a run of `wrk`, and a sentence of them."""
        command = ["wrk", "-t1", f"-c{connections}", f"-d{self.seconds}", "--timeout", "30"]
        command += ["-H", f"Authorization: Bearer {TOKEN}", "-s", self.folder / "script.lua"]
        command += [self.url, "--", self.folder / kind, str(pause_ms)]
        before = sum(self.process.cpu_times()[:2])
        with subprocess.Popen(command, stdout=subprocess.PIPE) as wrk:
            while wrk.poll() is None:
                self.watch_memory()
            found = json.loads(wrk.stdout.readlines()[-1])
        found["cpu"] = (sum(self.process.cpu_times()[:2]) - before) * 1e3 / max(found["count"], 1)
        return found, (
            "{rate:,.0f} a second, median {median:.1f} ms, 99th percentile {p99:.1f} ms, "
            "{cpu:.2f} ms of processor time each, {failed} failed".format(**found)
        )


def measure(server: Server, release: Release) -> Iterator[Row]:
    rows = release.manifest.tables["recommendations"].rows
    yield Row(f"Warming up {rows:,} rows", f"{server.seconds_until_warm():.1f} s", "", "", None)
    found, text = server.load("stored", 16)
    is_met = found["rate"] >= REQUESTS_PER_SECOND and not found["failed"]
    yield Row("Stored lists, 16 connections", text, "", f"{REQUESTS_PER_SECOND:,} a second", is_met)
    found, text = server.load("filtered", CALLERS, PAUSE_MS)
    is_met = found["p99"] <= FILTERED_MS and not found["failed"]
    yield Row(f"Filtered lists, {CALLERS} callers", text, "", f"{FILTERED_MS} ms", is_met)
    yield Row("Filtered lists, without a pause", server.load("filtered", CALLERS)[1], "", "", None)

    with ThreadPoolExecutor() as pool:
        stored = pool.submit(server.load, "stored", 16)
        filtered = pool.submit(server.load, "filtered", CALLERS, PAUSE_MS)
        time.sleep(server.seconds / 10)
        go_live(release, Home(server.folder), "second")
        warming = server.seconds_until_warm()
    runs = stored.result()[0], filtered.result()[0]
    failed, slowest = sum(run["failed"] for run in runs), max(run["p99"] for run in runs)
    text = f"{failed} failed, {runs[0]['rate']:,.0f} stored lists a second, "
    text += f"99th percentile {slowest:,.0f} ms, warm after {warming:.1f} s"
    yield Row("A switch of release under both loads", text, "", "No failure", not failed)
    own, resident = server.peak_own / 1e9, server.peak_resident / 1e9
    text = f"{own:.2f} GB, and {resident:.2f} GB with the files that it has mapped"
    yield Row("Peak memory", text, "", f"{MEMORY_GB} GB", resident <= MEMORY_GB)


def go_live(release: Release, home: Home, name: str) -> None:
    """Publish links to the release's files. To the service, a new manifest is a new release."""
    (folder := home.releases / name).mkdir(parents=True)
    for path in release.folder.iterdir():
        (shutil.copy if path.name == MANIFEST else os.symlink)(path, folder / path.name)
    with atomic_write(home.current) as link:
        link.symlink_to(folder)


def write_requests(release: Release, folder: Path) -> None:
    """Random users. Filters take turns, and are made to fit a restaurant of the user's list."""
    query = f"""SELECT user_id, business_id, categories, latitude || ',' || longitude AS near, city
        FROM (FROM recommendations WHERE rank = 1 AND source = 'personal' AND business_id IN (
            SELECT business_id FROM restaurants WHERE latitude IS NOT NULL AND city IS NOT NULL)
            ORDER BY hash(user_id) LIMIT {SAMPLED_USERS})
        JOIN restaurants USING (business_id) ORDER BY user_id"""
    kinds: dict[str, list[dict[str, object]]] = {"stored": [], "filtered": []}
    for number, row in enumerate(sql.records(release.connect(), query)):
        user, category = {"user_id": row["user_id"]}, random.choice(row["categories"])
        filters = [
            user | {"category": category},
            user | {"category": category, "near": row["near"], "within_km": 5},
            user | {"open_at": "Friday 13:00", "max_price": 2},
            user | {"exclude": row["business_id"]},
            user | {"city": row["city"], "max_price": 3},
            {"near": row["near"], "like": row["business_id"]},
        ]
        kinds["stored"].append(user)
        kinds["filtered"].append(filters[number % len(filters)])
    for kind, requests in kinds.items():
        lines = (f"/recommendations?{urlencode(each)}\n" for each in requests)
        (folder / kind).write_text("".join(lines))
    (folder / "script.lua").write_text(SCRIPT)


if __name__ == "__main__":
    for row in under_load(Path(sys.argv[1]), *map(int, sys.argv[2:])):
        print(f"{row.work}: {row.ours}{' MISSED' if row.met is False else ''}", flush=True)
