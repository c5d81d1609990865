"""Loading one published table into PostgreSQL, with its indexes."""

from collections.abc import Iterator

import psycopg
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType
from psycopg.sql import Identifier
from pyarrow import csv

from yelp_pipeline.core import sql
from yelp_pipeline.core.parallel import parallel_map

INDEXES = {
    "recommendations": ["user_id, rank"],
    "popular_restaurants": ["metro, rank"],
    "restaurants": ["business_id"],
    "similar_restaurants": ["business_id, kind, rank"],
    "restaurant_dishes": ["business_id, rank"],
    "restaurant_aspects": ["business_id, aspect"],
    "review_scores": ["business_id, rank", "review_id"],
}
# PostgreSQL's type for each of DuckDB's scalar types. Any other becomes text.
TYPES = {
    "BOOLEAN": "boolean",
    "TINYINT": "smallint",
    "UTINYINT": "smallint",
    "SMALLINT": "smallint",
    "USMALLINT": "integer",
    "INTEGER": "integer",
    "UINTEGER": "bigint",
    "BIGINT": "bigint",
    "FLOAT": "real",
    "DOUBLE": "double precision",
    "DATE": "date",
    "TIME": "time",
    "TIMESTAMP": "timestamp",
    "VARCHAR": "text",
    "JSON": "jsonb",
}
NESTED = ("list", "map", "struct")
BATCH_ROWS = 50_000
# These are DuckDB expressions that write a value as PostgreSQL reads it. Neither its text nor its
# JSON can hold a NUL character.
AS_ARRAY = r"""CASE WHEN {0} IS NOT NULL THEN concat('{{', array_to_string(list_transform({0},
    lambda item: coalesce('"' || regexp_replace(item::VARCHAR, '["\\]', '\\\0', 'g') || '"', 'NULL')
), ','), '}}') END"""
AS_JSON = r"regexp_replace(to_json({0})::VARCHAR, '(\\\\)|\\u0000', '\1', 'g')"


def quoted(*names: str) -> str:
    return Identifier(*names).as_string()


def load_table(connection: psycopg.Connection, table: str, source: str, indexes: list[str]) -> None:
    """Fill a new table from a DuckDB query, in one transaction, so that it is whole or absent."""
    columns, query = convert(source)
    with connection.transaction(), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE {table} ({columns})")
        # Frozen rows need no vacuum, and a reader whose snapshot is older than the load sees them.
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT csv, FREEZE)") as copy:
            for chunk in csv_chunks(query):
                copy.write(chunk)
        for index in indexes:
            cursor.execute(f"CREATE INDEX ON {table} ({index})")
        cursor.execute(f"ANALYZE {table}")


def convert(source: str) -> tuple[str, str]:
    """The columns' definitions in PostgreSQL, and a DuckDB query for the values that they take."""
    relation, definitions, values = sql.connect().sql(source), [], []
    for name, kind in zip(relation.columns, relation.types, strict=True):
        postgres_type, value = convert_column(quoted(name), kind)
        # Ids have no language, and an index in byte order is several times quicker to build.
        collation = ' COLLATE "C"' if postgres_type == "text" and name.endswith("_id") else ""
        definitions.append(f"{quoted(name)} {postgres_type}{collation}")
        values.append(f"{value} AS {quoted(name)}")
    return ", ".join(definitions), f"SELECT {', '.join(values)} FROM ({source})"


def convert_column(column: str, kind: DuckDBPyType) -> tuple[str, str]:
    if str(kind) in TYPES:
        return TYPES[str(kind)], column
    if kind.id == "list" and (item := TYPES.get(str(kind).removesuffix("[]"))):
        return f"{item}[]", AS_ARRAY.format(column)
    if kind.id in NESTED:
        return "jsonb", AS_JSON.format(column)
    return "text", f"{column}::VARCHAR"


def csv_chunks(query: str) -> Iterator[bytes]:
    """Other threads encode the next rows while the server takes these."""

    def encode(batch: pa.RecordBatch) -> bytes:
        stream = pa.BufferOutputStream()
        csv.write_csv(batch, stream, csv.WriteOptions(include_header=False))
        return bytes(stream.getvalue().to_pybytes().replace(b"\0", b""))

    with sql.connect() as connection:
        yield from parallel_map(encode, connection.sql(query).to_arrow_reader(BATCH_ROWS))
