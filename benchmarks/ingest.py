"""Ingest with validation, beside DuckDB loading the same files with no checks at all."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.harness import Bench, Row, timed, timed_command
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import remove
from yelp_pipeline.core.home import Home

TARGET = 1.75


def speed(bench: Bench) -> Iterator[Row]:
    source, folder = bench.generated(), bench.work / "ingest"
    remove(folder)
    folder.mkdir()
    warm_cache(source)
    bare = timed(bare_load, source, folder / "bare.duckdb")
    remove(folder / "bare.duckdb")
    home = ("--home", folder / "home")
    ours = timed_command("ingest", "--source", source, *home)
    ratio = ours.seconds / bare.seconds
    yield Row(
        f"Ingest with validation, {bench.reviews:,} reviews",
        f"{ours} ({ratio:.2f} times)",
        f"bare CREATE TABLE AS read_json: {bare}",
        f"at most {TARGET} times",
        ratio <= TARGET,
    )
    again = timed_command("ingest", "--source", source, *home)
    yield Row("The same files again", str(again), "", "", None)
    one_more_day(Home(folder / "home"), folder / "day.json")
    day = timed_command("ingest", "--source", folder / "day.json", "--json", *home)
    yield Row("Ingest of one more day, with as many edits", str(day), "", "", None)
    undone = timed_command("ingest", "--undo", json.loads(day.result)["batch_id"], *home)
    yield Row("Undo of that day", str(undone), "", "", None)
    remove(folder)


def warm_cache(source: Path) -> None:
    """Read the files once, so that the side that runs first is not slowed by a cold cache."""
    for path in source.glob("*.json"):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def bare_load(source: Path, database: Path) -> tuple[float, None]:
    start = time.perf_counter()
    with duckdb.connect(database) as connection:
        connection.execute("SET enable_progress_bar = false")
        for path in source.glob("*.json"):
            rows = f"read_json({sql.exact_path(path)})"
            connection.execute(f'CREATE TABLE "{path.stem}" AS FROM {rows}')
    return time.perf_counter() - start, None


def one_more_day(home: Home, path: Path) -> None:
    """The last day's reviews twice: with one more vote, and as new reviews on the next day."""
    with sql.connect() as connection:
        connection.execute(f"ATTACH {sql.literal(home.warehouse)} AS warehouse (READ_ONLY)")
        connection.execute(f"""COPY (
            WITH last_day AS (
                SELECT * EXCLUDE (batch_id, file_id, fingerprint),
                    (SELECT bool_or(synthetic) FROM warehouse.ledger.files) AS synthetic
                FROM warehouse.reviews
                WHERE date >= (SELECT max(date)::DATE FROM warehouse.reviews))
            SELECT * REPLACE (useful + 1 AS useful) FROM last_day
            UNION ALL
            SELECT * REPLACE (review_id || '+' AS review_id, date + INTERVAL 1 DAY AS date)
            FROM last_day
        ) TO {sql.literal(path)}""")
