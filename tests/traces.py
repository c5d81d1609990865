"""Searching a home for a text, with every file decoded as its own reader would decode it."""

import gzip
import io
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from yelp_pipeline.core import sql


def decoded(path: Path) -> str:
    content = path.read_bytes()
    if content[8:12] == b"DUCK":
        with duckdb.connect() as connection:
            connection.execute(f"ATTACH {sql.literal(path)} AS file (READ_ONLY)")
            names = "SELECT schema_name || '.' || table_name FROM duckdb_tables()"
            tables = [f"FROM file.{name}" for (name,) in connection.sql(names).fetchall()]
            return "\n".join(strings(connection.sql(each).to_arrow_table()) for each in tables)
    if content.startswith(b"SQLite format"):
        with closing(sqlite3.connect(path)) as database:
            return "\n".join(database.iterdump())
    return decode(content)


def decode(content: bytes) -> str:
    file = io.BytesIO(content)
    if content.startswith(b"PAR1"):
        return strings(pq.read_table(file))
    if content.startswith(b"\x1f\x8b"):
        return decode(gzip.decompress(content))
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file) as archive:
            return "\n".join(name + decode(archive.read(name)) for name in archive.namelist())
    if content[257:262] == b"ustar":
        with tarfile.open(fileobj=file) as archive:
            return "\n".join(m.name + decode(archive.extractfile(m).read()) for m in archive)
    # Without the zeros, the ASCII in UTF-16 and in NumPy's UTF-32 reads as plain text.
    return content.replace(b"\0", b"").decode("latin-1")


def strings(table: pa.Table) -> str:
    return str([column.to_pylist() for column in table.columns if "string" in str(column.type)])


def files_with(folder: Path, *texts: str) -> list[str]:
    """The files that hold one of the texts, decoded or in their bytes, as in a free block."""

    def has_one(path: Path) -> bool:
        content = path.read_bytes().decode("latin-1") + decoded(path) + path.name
        return any(text in content for text in texts)

    found = (path for path in sorted(folder.rglob("*")) if path.is_file() and has_one(path))
    return [str(path.relative_to(folder)) for path in found]
