"""Writing a draft: the published tables, the files for look-ups, and the manifest."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.checksums import known_checksum
from yelp_pipeline.core.files import share, write_json
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lists.fill import ListRules, add_list_views, fill_lists, set_allowed
from yelp_pipeline.release.manifest import Manifest, TableSummary
from yelp_pipeline.release.reader import DATABASE, MANIFEST, TABLES, Release
from yelp_pipeline.release.stable_ids import carry_ids

# Readers on DuckDB 1.2 and later can open it.
STORAGE_VERSION = "v1.2.0"


def write_draft(
    inputs: StepInputs, manifest: Manifest, previous: Release | None, folder: Path
) -> None:
    """Metros and clusters keep their ids from `previous`. For a variant, that is its source."""
    # A release keeps the outputs that it was made from, for look-ups, variants and later refreshes.
    for step, output in inputs.folders.items():
        share(output, folder / "lookup" / step)
    tables = {}
    with sql.writable(folder / DATABASE) as database, inputs.snapshot.connect() as connection:
        add_table_views(connection, inputs, manifest, previous)
        options = f"STORAGE_VERSION '{STORAGE_VERSION}'"
        connection.execute(f"ATTACH {sql.literal(database)} AS published ({options})")
        # A variant has the tables of its source, which an earlier version may have built.
        for table in progress.track(list(manifest.tables or TABLES), "Writing the tables"):
            path = folder / f"{table}.parquet"
            # Most exclusions do not change this table, which is the slowest to sort.
            if table == "review_scores" and previous and has_same_reviews(manifest, previous):
                os.link(previous.parquet(table), path)
            else:
                options = "FORMAT parquet, COMPRESSION snappy"
                connection.execute(f"COPY published_{table} TO {sql.literal(path)} ({options})")
            copy = f"CREATE TABLE published.{table} AS FROM {sql.parquet(path)}"
            [(rows,)] = connection.execute(copy).fetchall()
            tables[table] = TableSummary(rows=rows, checksum=known_checksum(path))
        expected = folder / "lookup/expected_lists.parquet"
        sql.write_parquet(connection, "FROM expected_lists", expected)
    written = {"tables": tables, "database_checksum": known_checksum(folder / DATABASE)}
    write_json(folder / MANIFEST, manifest.model_copy(update=written))


def has_same_reviews(manifest: Manifest, source: Release) -> bool:
    ours, theirs = manifest.excluded_rows, source.manifest.excluded_rows
    return bool(manifest.variant_of) and (ours == theirs or ours.reviews == theirs.reviews == 0)


def add_table_views(
    connection: sql.Connection, inputs: StepInputs, manifest: Manifest, previous: Release | None
) -> None:
    """Define a view `published_NAME` for each table."""
    add_final_lists(connection, inputs, manifest.excluded, manifest.list_rules)
    restaurants = inputs.folders["restaurants"] / "restaurants.parquet"
    neighbours = inputs.folders["similarities"] / "similar_restaurants.parquet"
    sql.add_view(connection, "described_restaurants", restaurants)
    sql.add_view(connection, "neighbours", neighbours)
    sql.add_view(connection, "scores", inputs.folders["review_scores"] / "scores.parquet")
    connection.register("stable_ids", stable_ids(restaurants, previous))
    connection.execute("SET VARIABLE release_id = ?", [manifest.release_id])
    for name in ("excluded", "closed", "deleted"):
        connection.execute(f"SET VARIABLE {name} = ?::VARCHAR[]", [getattr(manifest, name)])
    connection.execute(sql.script(__file__, "tables"))
    if "restaurant_aspects" in (manifest.tables or TABLES):
        sql.add_views(connection, inputs.folders["opinions"])
        connection.execute(sql.script(__file__, "opinions"))
    # Each join has its large side on the left. DuckDB takes every anti join to remove most rows,
    # and would hold the lists themselves in a hash table, which does not fit in memory.
    connection.execute("SET disabled_optimizers = 'join_order, build_side_probe_side'")


def add_final_lists(
    connection: sql.Connection, inputs: StepInputs, excluded: Iterable[str], rules: ListRules
) -> None:
    """Define the views `recommendations`, `popular_restaurants` and `expected_lists`.

    Reading `recommendations` sorts every row, so copy it once. Unknown excluded ids do no harm.
    """
    add_list_views(connection, inputs.folders)
    set_allowed(connection, "FROM catalogue", excluded, rules=rules)
    connection.execute(sql.script(__file__, "exclusions"))
    fill_lists(
        connection,
        users_query="FROM user_metros SEMI JOIN out_of_spares USING (user)",
        rows_query="FROM candidates SEMI JOIN out_of_spares USING (user)",
        # They were chosen with the user's own predicted stars, which no added row has.
        keep_rows=True,
    )
    connection.execute(sql.script(__file__, "lists"))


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
