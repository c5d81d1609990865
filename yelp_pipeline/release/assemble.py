"""Writing a release's tables from the outputs of the steps."""

import os
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import checksum, write_json
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lists.publish import add_published_views
from yelp_pipeline.release.reader import DATABASE, FORMAT_VERSION, TABLES, Release
from yelp_pipeline.release.stable_ids import carry_ids

# Readers on DuckDB 1.2 and later can open it.
STORAGE_VERSION = "v1.2.0"
LARGEST_COPY_BYTES = 50_000_000


def assemble(
    inputs: StepInputs, manifest: dict[str, Any], previous: Release | None, folder: Path
) -> None:
    """Write the tables, look-ups and manifest. Metros and clusters keep the ids of `previous`."""
    keep_lookups(inputs, folder / "lookup")
    connection = published_views(inputs, manifest, previous)
    # Other exclusions on the same steps' outputs changes only some tables.
    is_variant = previous and previous.manifest["built_from"] == manifest["built_from"]
    tables = {}
    with sql.writable(folder / DATABASE) as database, connection:
        options = f"STORAGE_VERSION '{STORAGE_VERSION}'"
        connection.execute(f"ATTACH {sql.literal(database)} AS published ({options})")
        for table in progress.track(TABLES, "Writing the tables"):
            path = folder / f"{table}.parquet"
            if previous and is_variant and table == "review_scores":
                os.link(previous.parquet(table), path)
            else:
                options = "FORMAT parquet, COMPRESSION snappy"
                connection.execute(f"COPY published_{table} TO {sql.literal(path)} ({options})")
            copy = f"CREATE TABLE published.{table} AS FROM {sql.parquet(path)}"
            [(rows,)] = connection.execute(copy).fetchall()
            tables[table] = {"rows": rows, "checksum": checksum(path)}
        expected = folder / "lookup/expected_lists.parquet"
        sql.write_parquet(connection, "FROM expected_lists", expected)
    written = {
        # A release with other exclusions has the same lists, and so the same age.
        "created_at": manifest.get("created_at") or now(),
        "tables": tables,
        "database_checksum": checksum(folder / DATABASE),
    }
    write_json(folder / "manifest.json", {"format_version": FORMAT_VERSION} | manifest | written)


def published_views(
    inputs: StepInputs, manifest: dict[str, Any], previous: Release | None
) -> sql.Connection:
    connection = inputs.snapshot.connect()
    excluded = [*manifest["blocked"], *manifest["closed"]]
    add_published_views(connection, inputs, excluded)
    restaurants = inputs.folders["restaurants"] / "restaurants.parquet"
    neighbours = inputs.folders["similarities"] / "similar_restaurants.parquet"
    sql.add_view(connection, "described_restaurants", restaurants)
    sql.add_view(connection, "neighbours", neighbours)
    sql.add_view(connection, "scores", inputs.folders["review_scores"] / "scores.parquet")
    connection.register("stable_ids", stable_ids(restaurants, previous))
    connection.execute("SET VARIABLE release_id = ?", [manifest["release_id"]])
    connection.execute("SET VARIABLE excluded = ?::VARCHAR[]", [excluded])
    connection.execute("SET VARIABLE closed = ?::VARCHAR[]", [manifest["closed"]])
    return connection.execute(sql.script(__file__, "tables"))


def stable_ids(restaurants: Path, previous: Release | None) -> pd.DataFrame:
    def groups(path: Path) -> pd.DataFrame:
        columns = ["business_id", "metro", "cluster"]
        return pd.read_parquet(path, columns=columns).set_index("business_id")

    found = groups(restaurants)
    earlier = groups(previous.parquet("restaurants")) if previous else found
    rows = [
        (kind, *pair) for kind in found for pair in carry_ids(found[kind], earlier[kind]).items()
    ]
    return pd.DataFrame(rows, columns=["kind", "found", "id"])


def keep_lookups(inputs: StepInputs, folder: Path) -> None:
    def keep(source: str, target: str) -> None:
        # A copy is safe from damage to the step's output, and a link costs no time or space.
        is_large = Path(source).stat().st_size > LARGEST_COPY_BYTES
        (os.link if is_large else shutil.copyfile)(source, target)

    for step, output in inputs.folders.items():
        if not step.startswith(("train_", "profiler")):
            hidden = shutil.ignore_patterns(".*")
            shutil.copytree(output, folder / step, copy_function=keep, ignore=hidden)
