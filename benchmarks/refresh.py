"""What a refresh costs in time, memory and disk, beside the version in `--baseline` if given."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Bench, Row, Timed, timed_command
from benchmarks.ingest import one_more_day
from benchmarks.pipeline import fresh
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import read_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.refresh.graph import STEPS
from yelp_pipeline.release.disk import disk_use, hours_between_releases
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings.operations import Retention

PHOENIX_COPIES = 11


@dataclass
class Costs:
    first: Timed
    day: Timed
    day_gb: float
    block: Timed


def generated(bench: Bench) -> Iterator[Row]:
    return compare(bench, bench.generated(), bench.large_home, f"{bench.reviews:,} reviews")


def real_text(bench: Bench) -> Iterator[Row]:
    source = phoenix_copies(bench.phoenix, bench.work / "copies")
    return compare(bench, source, bench.work / "copies-home", f"{PHOENIX_COPIES} copies of Phoenix")


def compare(bench: Bench, source: Path, root: Path, label: str) -> Iterator[Row]:
    peer = bench.baseline and measure(source, Home(fresh(root)), bench.baseline)
    ours = measure(source, home := Home(fresh(root)))
    is_met = peer and ours.first.seconds <= peer.first.seconds and ours.first.peak_gb <= 4
    beside = str(peer.first) if peer else ""
    yield Row(f"First run, {label}", str(ours.first), beside, "no slower, within 4 GB", is_met)
    is_met = peer and 2.5 * ours.day.seconds <= peer.day.seconds and ours.day_gb <= 2
    day, beside = (
        f"{each.day}; {each.day_gb:.1f} GB more disk" if each else "" for each in (ours, peer)
    )
    yield Row(f"One more day, {label}", day, beside, "2.5 times faster, 2 GB of disk", is_met)
    beside = str(peer.block) if peer else ""
    yield Row(f"`block`, {label}", str(ours.block), beside, "10 s", ours.block.seconds <= 10)

    retention, live = Retention(), Release.live(home)
    wait = max(hours_between_releases(live, retention), 0.25)
    day_gb = (retention.grace_hours // wait + 1) * ours.day_gb
    projected = f"{day_gb:.0f} GB: a release every {wait:.1f} hours"
    yield Row(
        "A day of deliveries every 15 minutes, projected", projected, "", "50 GB", day_gb <= 50
    )
    share = mapped_seconds(home.runs / Release.all(home)[0].id) / ours.first.seconds
    yield Row("Share of the first run in mapped tasks", f"{share:.0%}", "", "75%", share >= 0.75)


def measure(source: Path, home: Home, code: Path | None = None) -> Costs:
    def call(*words: object) -> Timed:
        return timed_command(*words, "--home", home.root, code=code)

    first, used = call("run", "--source", source), disk_use(home)["used_gb"]
    one_more_day(home, path := home.root.with_name("day.json"))
    day = call("run", "--source", path)
    added = disk_use(home)["used_gb"] - used
    popular = sql.parquet(home.current / "popular_restaurants.parquet")
    [(restaurant,)] = sql.connect().sql(f"SELECT business_id FROM {popular} LIMIT 1").fetchall()
    return Costs(first, day, added, call("block", restaurant))


def mapped_seconds(run: Path) -> float:
    mapped = (step.name for step in STEPS.values() if step.sharded)
    return sum(read_json(path) for name in mapped for path in run.glob(f"seconds/{name}-*.json"))


def phoenix_copies(phoenix: Path, folder: Path) -> Path:
    """Each copy has ids of its own, and lies three degrees further east than the one before."""
    changes = {
        "business": "business_id || copy AS business_id, city || copy AS city, "
        "longitude + 3 * copy AS longitude",
        "review": ", ".join(
            f"{each}_id || copy AS {each}_id" for each in ("review", "user", "business")
        ),
        "user": "user_id || copy AS user_id",
    }
    fresh(folder).mkdir()
    for name, changed in changes.items():
        rows = f"read_json({sql.exact_path(next(phoenix.glob(f'*{name}.json*')))})"
        copies = f"range(10, {10 + PHOENIX_COPIES}) AS copies(copy)"
        query = f"SELECT real.* REPLACE ({changed}) FROM {rows} AS real, {copies}"
        sql.connect().execute(f"COPY ({query}) TO {sql.literal(folder / f'{name}.json')}")
    return folder
