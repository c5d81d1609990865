"""Whole runs, and the commands around them, timed as users call them."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import QUERY, Bench, Row, Timed, timed, timed_command
from benchmarks.ingest import one_more_day
from benchmarks.recipe import usual_recipe
from yelp_pipeline.client import LiveRelease
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import remove
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.reader import Release

PREDICTED_LINES = 100_000
BUSY_USER_REVIEWS = 20_000


def phoenix(bench: Bench) -> Iterator[Row]:
    # The first run after an install also compiles, once.
    timed_command("demo", "--home", fresh(bench.work / "demo"))
    home = fresh(bench.work / "phoenix")
    ours = timed_command("run", "--home", home, "--source", bench.phoenix)
    peer = timed(usual_recipe, bench.phoenix, bench.work / "recipe")
    ratio = peer.seconds / ours.seconds
    faster = f"{ours}: {ratio:.1f} times faster"
    yield Row("Whole `run` on Phoenix", faster, f"the usual recipe: {peer}", "6 times", ratio >= 6)
    for name in ("item_neighbours", "quality_hybrid"):
        other = timed_command("run", "--home", home, "--recommender", name)
        yield Row(f"Then `run --recommender {name}`", str(other), "", "", None)


def scale(bench: Bench) -> Iterator[Row]:
    tenth = bench.generated(bench.reviews // 10)
    small = timed_command("run", "--home", fresh(bench.work / "tenth"), "--source", tenth)
    large = bench.whole_run
    is_met = large.seconds <= 600 and large.peak_gb <= 8
    yield Row(f"Whole `run`, {bench.reviews:,} reviews", str(large), "", "600 s and 8 GB", is_met)
    ratio = large.seconds / small.seconds
    yield Row(
        "Ten times the data", f"{ratio:.1f} times", f"a tenth: {small}", "11 times", ratio <= 11
    )


def commands(bench: Bench) -> Iterator[Row]:
    """Look-ups, on the large release and on Phoenix's."""
    for label, home in {"large": bench.built_home(), "Phoenix": bench.phoenix_home}.items():
        sample = "SELECT user_id FROM review_scores USING SAMPLE 200 (reservoir, 0)"
        users = [each for (each,) in Release.live(Home(home)).connect().sql(sample).fetchall()]
        as_of = str(Release.live(Home(home)).manifest.as_of)
        limits = {
            "run --help": (["run", "--help"], 0.3),
            "status": (["status"], 0.5),
            "recommend": (["recommend", users[0]], 0.5),
            "run, with nothing to do": (["run", "--as-of", as_of], 3),
            "similar review": (["similar", "review", QUERY], 2),
        }
        for name, (words, limit) in limits.items():
            seconds = statistics.median(
                timed_command(*words, "--home", home).seconds for _ in range(5)
            )
            yield Row(f"`{name}`, {label}", f"{seconds:.2f} s", "", f"{limit} s", seconds <= limit)
        milliseconds = 1000 * timed(one_list, home, users).seconds
        ours = f"{milliseconds:.1f} ms"
        yield Row(f"One user's list from DuckDB, {label}", ours, "", "5 ms", milliseconds <= 5)
        yield from predictions(bench, home, label)


def predictions(bench: Bench, home: Path, label: str) -> Iterator[Row]:
    source = bench.generated() if label == "large" else bench.phoenix
    reviews = sql.exact_path(next(source.glob("*review.json*")))
    lines = bench.work / "reviews.jsonl"
    first = f"FROM read_json({reviews}) LIMIT {PREDICTED_LINES}"
    sql.connect().execute(f"COPY ({first}) TO {sql.literal(lines)} (FORMAT json)")
    for name in ("sentiment", "quality", "rating"):
        ours = timed_command("predict", name, lines, "--home", home)
        loaded = timed(through_mlflow, home, name, lines)
        beside = f"loading and asking the MLflow model: {loaded}"
        yield Row(
            f"`predict {name}`, {PREDICTED_LINES:,} lines, {label}", str(ours), beside, "", None
        )


def nightly(bench: Bench) -> Iterator[Row]:
    """The commands that operate releases, after a refresh with one more day of data."""
    home = bench.built_home()
    one_more_day(Home(home), day := bench.work / "day.json")

    def call(*words: object) -> Timed:
        return timed_command(*words, "--home", home, "--json")

    call("run", "--source", day)
    popular = "SELECT business_id FROM popular_restaurants LIMIT 1"
    [(restaurant,)] = Release.live(Home(home)).connect().sql(popular).fetchall()
    for words in (
        ["diff"],
        ["block", restaurant],
        ["unblock", restaurant],
        ["rollback"],
        ["resume"],
    ):
        yield Row(f"`{words[0]}`", str(call(*words)), "", "", None)


def shapes(bench: Bench) -> Iterator[Row]:
    """Data of other shapes than the official, at a tenth of the size."""
    size = bench.reviews // 10
    for label, metros in {"One metro": 1, "300 metros": 300}.items():
        source = fresh(bench.work / "shaped")
        timed_command("generate", "--out", source, "--reviews", size, "--metros", metros)
        ours = timed_command("run", "--home", fresh(bench.work / "shaped-home"), "--source", source)
        yield Row(f"{label}, {size:,} reviews", str(ours), "", "", None)

    home, source = fresh(bench.work / "shaped-home"), bench.generated(size)
    reviews = sql.exact_path(source / "yelp_academic_dataset_review.json")
    sql.connect().execute(f"""COPY (
        SELECT * REPLACE ('busy' AS user_id) FROM read_json({reviews})
        USING SAMPLE {BUSY_USER_REVIEWS} (reservoir, 0)
    ) TO {sql.literal(busy := bench.work / "busy.json")}""")
    first = timed_command("ingest", "--home", home, "--source", source)
    ours = timed_command("run", "--home", home, "--source", busy)
    ours.seconds += first.seconds
    yield Row(f"A user with {BUSY_USER_REVIEWS:,} of {size:,} reviews", str(ours), "", "", None)


def one_list(home: Path, users: list[str]) -> tuple[float, None]:
    times = []
    with LiveRelease(home) as live:
        for user in users:
            start = time.perf_counter()
            live.for_user(user)
            times.append(time.perf_counter() - start)
    return statistics.median(times), None


def through_mlflow(home: Path, name: str, lines: Path) -> tuple[float, None]:
    import mlflow
    import pandas as pd

    from yelp_pipeline.registry.tracking import tracking_uri

    rows = pd.read_json(lines, lines=True).dropna(subset="text")
    start = time.perf_counter()
    mlflow.set_tracking_uri(tracking_uri(Home(home)))
    mlflow.pyfunc.load_model(f"models:/{name}@champion").predict(rows)
    return time.perf_counter() - start, None


def fresh(folder: Path) -> Path:
    remove(folder)
    return folder
