"""Erasing users from the warehouse, and from the copies of it that were set aside."""

from pathlib import Path

import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.files import atomic_write, remove, sync
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.erasure.subjects import Subjects, words_of
from yelp_pipeline.ingest import locking, warehouse, writing
from yelp_pipeline.ingest.forgotten_rows import RowEraser
from yelp_pipeline.ingest.merge import hash_of
from yelp_pipeline.ingest.tables import FLAG_TABLES, METADATA_COLUMNS, TABLES

COLUMNS = """
    SELECT schema_name || '.' || table_name, list(column_name ORDER BY column_index)
    FROM duckdb_columns() WHERE database_name = 'warehouse' GROUP BY ALL ORDER BY ALL"""


def warehouse_files(home: Home) -> list[Path]:
    """The warehouse itself is last."""
    return [*sorted(home.root.glob("warehouse.*.duckdb")), *filter(Path.exists, [home.warehouse])]


def find_subjects(home: Home, forgotten: Forgotten) -> Subjects:
    subjects = Subjects(forgotten)
    with locking.read_write_lock(home, write=False, seconds=warehouse.READ_WAIT_SECONDS):
        for path in warehouse_files(home):
            with warehouse.opened(path, False, locking.ATTACH_WAIT_SECONDS) as connection:
                rows = connection.execute(f"""
                    SELECT user_id, review_id, text
                    FROM (FROM warehouse.reviews UNION ALL FROM warehouse.history.reviews)
                    WHERE {forgotten.matches_in_order("user_id")}""").fetchall()
            subjects.user_ids |= {row[0] for row in rows}
            subjects.review_ids |= {row[1] for row in rows}
            subjects.words |= words_of(row[2] for row in rows)
    return subjects


def others_words(home: Home, forgotten: Forgotten) -> set[str]:
    """It reads every review, so a release's own vocabulary is to be preferred."""
    query = f"SELECT text FROM warehouse.reviews WHERE NOT {forgotten.matches_in_order('user_id')}"
    with warehouse.reading(home) as connection:
        batches = connection.sql(query).to_arrow_reader(20_000)
        return set().union(*(words_of(batch["text"].to_pylist()) for batch in batches))


def erase_warehouses(home: Home, eraser: RowEraser) -> None:
    """Each is copied to a new file, since deleted and undone rows stay in DuckDB's free blocks."""
    with writing.write_lock(home, warehouse.READ_WAIT_SECONDS) as scratch:
        for path in [*home.root.glob(".warehouse*.partial*"), *home.state.glob(".*.parquet.*")]:
            remove(path)
        for path in warehouse_files(home):
            with (
                warehouse.opened(path, True, locking.ATTACH_WAIT_SECONDS) as connection,
                sql.writable(scratch / path.name) as copy,
            ):
                # A write-ahead log left behind would be replayed into the new file.
                connection.execute(f"""CHECKPOINT warehouse;
                    ATTACH {sql.literal(copy)} AS erased (TYPE duckdb, {locking.STORAGE})""")
                copy_others_rows(connection, eraser)
                connection.execute("CHECKPOINT erased; DETACH erased")
            with atomic_write(path) as temporary:
                (scratch / path.name).rename(temporary)
        sync(home.root)
        if home.warehouse.exists():
            warehouse.invalidate_summary(home)
            warehouse.current_state(home)


def copy_others_rows(connection: sql.Connection, eraser: RowEraser) -> None:
    tables = dict(connection.execute(COLUMNS).fetchall())
    is_theirs = eraser.forgotten.matches("user_id")
    keys = (
        f"""SELECT '{each.name}' AS table_name, {each.key} AS id FROM warehouse.{name}
            WHERE {is_theirs}"""
        for each in (TABLES | FLAG_TABLES).values()
        for name in (f"main.{each.name}", f"history.{each.name}")
        if "user_id" in tables.get(name, [])
    )
    connection.execute(f"CREATE TEMP TABLE erased_keys AS {' UNION '.join(keys)}")
    connection.execute("COPY FROM DATABASE warehouse TO erased (SCHEMA)")
    # With a fixed order, a slow thread would make the others hold their rows in memory.
    connection.execute("SET preserve_insertion_order = false")
    del tables["main.quarantine"]
    copy_quarantine(connection, eraser)
    for name, columns in tables.items():
        rows = kept_rows(f"warehouse.{name}", columns, eraser.forgotten)
        connection.execute(f"INSERT INTO erased.{name} {rows}")
    # `status` counts from here how long the changed data has waited for a refresh.
    entry = "INSERT INTO erased.ledger.batches (time, action) VALUES (?, 'erase')"
    connection.execute(entry, [now()])


def copy_quarantine(connection: sql.Connection, eraser: RowEraser) -> None:
    rows = sql.records(connection, "FROM warehouse.quarantine")
    kept = [row | {"raw": raw} for row in rows if (raw := eraser.text(row["raw"] or ""))]
    if kept := kept + [row for row in rows if not row["raw"]]:
        connection.register("kept", pa.Table.from_pylist(kept))
        connection.execute("INSERT INTO erased.quarantine BY NAME FROM kept")


def kept_rows(table: str, columns: list[str], forgotten: Forgotten) -> str:
    if "user_id" not in columns:
        is_keyed = {"table_name", "id"} <= {*columns}
        return f"FROM {table}" + " ANTI JOIN erased_keys USING (table_name, id)" * is_keyed
    rows = f"FROM {table} WHERE NOT {forgotten.matches('user_id')}"
    if "friends" not in columns:
        return rows
    is_kept = f"lambda friend: NOT {forgotten.matches_in_order('friend')}"
    values = [name for name in columns if name not in METADATA_COLUMNS]
    return f"""
        SELECT * EXCLUDE (had) REPLACE (
            if(had > coalesce(len(friends), 0), {hash_of(values)}, fingerprint) AS fingerprint)
        FROM (
            SELECT * EXCLUDE (kept) REPLACE (if(len(kept) > 0, kept, NULL) AS friends),
                len(listed.friends) AS had
            FROM (SELECT *, list_filter(friends, {is_kept}) AS kept {rows}) AS listed)"""
