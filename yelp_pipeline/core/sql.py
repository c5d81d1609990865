"""DuckDB connections within the process's limits, and values quoted for SQL."""

import glob
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.core.resources import limits

Connection = duckdb.DuckDBPyConnection

# The rest is for NumPy and Arrow, which hold what the queries return.
DUCKDB_SHARE_OF_MEMORY = 0.5


def connect() -> Connection:
    """An in-memory database. Attach files to it, since `connect(path)` may read a stale one."""
    connection = duckdb.connect(
        config={
            "threads": limits.threads,
            "memory_limit": f"{limits.memory_gb * DUCKDB_SHARE_OF_MEMORY}GB",
            "autoinstall_known_extensions": False,
            # The files are local, so the system caches them already.
            "enable_external_file_cache": False,
        }
    )
    connection.execute("SET enable_progress_bar = false")
    if limits.spill:
        limits.spill.mkdir(parents=True, exist_ok=True)
        connection.execute(f"SET temp_directory = {literal(limits.spill / uuid.uuid4().hex)}")
    return connection


@contextmanager
def writable(database: Path) -> Iterator[Path]:
    """The path itself or, if it holds a `?`, a temporary copy that replaces it after the block.

    DuckDB takes a `?` for the start of a URL's query, and then cannot create its write-ahead log.
    """
    if "?" not in str(database.resolve()):
        yield database
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / database.name
        for file in filter(Path.exists, (database, wal_path(database))):
            shutil.copy(file, folder)
        yield copy
        with connect() as connection:
            connection.execute(f"ATTACH {literal(copy)} AS copy (TYPE duckdb); CHECKPOINT copy")
        with atomic_write(database) as temporary:
            shutil.copy(copy, temporary)
        wal_path(database).unlink(missing_ok=True)


def wal_path(database: Path) -> Path:
    """The write-ahead log, where DuckDB keeps commits that are not in the file yet."""
    return database.with_name(f"{database.name}.wal")


def literal(value: object) -> str:
    """A string literal, for the statements that take no parameters."""
    return "'" + str(value).replace("'", "''") + "'"


def exact_path(path: Path) -> str:
    """A literal for DuckDB's readers, which would otherwise take `[`, `*` and `?` as a pattern."""
    return literal(glob.escape(str(path)))


def parquet(*paths: Path) -> str:
    """Parquet files as one table, whatever their folders are called."""
    return f"read_parquet([{', '.join(map(exact_path, paths))}], hive_partitioning = false)"


def add_view(connection: Connection, name: str, *paths: Path) -> None:
    connection.execute(f'CREATE OR REPLACE TEMP VIEW "{name}" AS FROM {parquet(*paths)}')


def add_views(connection: Connection, folder: Path) -> Connection:
    """Make each Parquet file in the folder a view of its name."""
    for path in sorted(folder.glob("*.parquet")):
        add_view(connection, path.stem, path)
    return connection


def records(connection: Connection, query: str, values: object = None) -> list[dict[str, Any]]:
    result = connection.execute(query, values)
    names = [column[0] for column in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def write_parquet(
    connection: Connection, query: str, path: Path, group_rows: int = 122_880
) -> None:
    options = f"FORMAT parquet, COMPRESSION lz4_raw, ROW_GROUP_SIZE {group_rows}"
    connection.execute(f"COPY ({query}) TO {literal(path)} ({options})")


def script(beside: str, name: str) -> str:
    """The text of `name`.sql in the folder of the module whose `__file__` is given."""
    return Path(beside).with_name(f"{name}.sql").read_text(encoding="utf-8")
