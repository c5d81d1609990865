"""The DAGs under the real scheduler: their time beside `run`, and a year of monthly batches."""

import gzip
import json
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Bench, Row, Timed, watch_memory
from yelp_pipeline.core.files import remove
from yelp_pipeline.core.home import Home
from yelp_pipeline.orchestration.local import Stack, local_stack
from yelp_pipeline.orchestration.services import free_ports
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

MAX_RATIO = 1.3
MONTHS = 12
LONGEST_SECONDS = 7200
# Schedules are off and retention has no grace period, because the simulated year takes minutes.
CONFIG = """
schedule = { ingest = "", refresh = "", health = "" }
ingest = { inbox_quiet_seconds = 1 }
retention = { grace_hours = 0 }
"""


def speed(bench: Bench) -> Iterator[Row]:
    source, home, run = bench.generated(), bench.work / "dags", bench.whole_run
    with fresh_airflow(Home(home)) as stack, ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_both_dags, stack, source=str(source))
        peak = watch_memory(future.done)
    remove(home)
    dags = Timed(future.result(), peak, None)
    ratio = dags.seconds / run.seconds
    yield Row(
        f"Both DAGs, {bench.reviews:,} generated reviews",
        f"{dags} with the servers: {ratio:.2f} times",
        f"`run`: {run}",
        f"at most {MAX_RATIO} times",
        ratio <= MAX_RATIO,
    )


def year(bench: Bench) -> Iterator[Row]:
    """Phoenix's last twelve months through the inbox. The first batch also has all before it."""
    home, manifests, megabytes = Home(bench.work / "year"), [], []
    with fresh_airflow(home) as stack:
        for path in bench.phoenix.glob("*.json.gz"):
            if "review" not in path.name:
                shutil.copy(path, home.inbox)
        for month, lines in monthly_batches(bench.phoenix).items():
            (home.inbox / f"reviews-{month}.json").write_bytes(b"".join(lines))
            run_both_dags(stack)
            manifests.append(Release.live(home).manifest)
            megabytes.append({path.name: size(path) / 1e6 for path in home.root.iterdir()})

    for manifest, following, used in zip(manifests, [*manifests[1:], None], megabytes, strict=True):
        verdicts = (f"{name} {each.verdict}" for name, each in manifest.models.items())
        scores = (
            {each.release_id: each.metrics for each in following.later_scores} if following else {}
        )
        later = scores.get(manifest.release_id)
        score = f"; NDCG@10 over the next month {later['ndcg_at_10']:.4f}" if later else ""
        folders = (f"{name} {used[name]:.0f}" for name in ("published", "outputs", "mlflow"))
        disk = f"home {sum(used.values()):.0f} MB ({', '.join(folders)})"
        yield Row(f"As of {manifest.as_of}", f"{', '.join(verdicts)}{score}; {disk}", "", "", None)
    count, kept = len({each.release_id for each in manifests}), len(Release.all(home))
    yield Row(
        "Monthly releases", f"{count}, of which {kept} are kept", "", str(MONTHS), count == MONTHS
    )


@contextmanager
def fresh_airflow(home: Home) -> Iterator[Stack]:
    remove(home.root)
    home.root.mkdir(parents=True)
    (config := home.root / "settings.toml").write_text(CONFIG)
    airflow_port, mlflow_port = free_ports(2)
    with local_stack(Settings(home=home.root), config, airflow_port, mlflow_port) as stack:
        yield stack


def run_both_dags(stack: Stack, **form: str) -> float:
    """The seconds from triggering the ingest to the end of the refresh that it sets off."""
    start, wait = time.perf_counter(), stack.services.wait_until
    ingest = stack.airflow.trigger("yelp_ingest", **form)
    wait(ingest.outcome, "the ingest", LONGEST_SECONDS)
    if ingest.states() != {"ingest": "success"}:
        raise RuntimeError(f"The ingest brought no data: {ingest.states()}")
    refresh = wait(lambda: ingest.triggered("yelp_refresh"), "the refresh to start")
    if wait(refresh.outcome, "the refresh", LONGEST_SECONDS) != "success":
        raise RuntimeError(f"The refresh failed: {refresh.states()}")
    return time.perf_counter() - start


def monthly_batches(folder: Path) -> dict[str, list[bytes]]:
    by_month = defaultdict(list)
    with gzip.open(folder / "yelp_academic_dataset_review.json.gz") as lines:
        for line in lines:
            by_month[json.loads(line)["date"][:7]].append(line)
    months = sorted(by_month)
    history = [line for month in months[: 1 - MONTHS] for line in by_month[month]]
    return {months[-MONTHS]: history} | {month: by_month[month] for month in months[1 - MONTHS :]}


def size(path: Path) -> float:
    """Bytes on disk. A file with several hard links is shared out between them."""
    files = (each.lstat() for each in (path, *path.rglob("*")) if not each.is_dir())
    return sum(each.st_size / each.st_nlink for each in files)
