"""One interface to DuckDB's readers. It gives every field as text, and any row's raw text."""

import os
import string
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import duckdb

from yelp_pipeline.core import sql

HEAD_ROWS = 1000
# The longest line of the official data is a user with 0.4 MB of friends.
MAX_LINE_BYTES = 16 << 20

RawRow = tuple[int, str]
"""A position in the file, from 1, and the text there."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def repeated_in(fields: Sequence[str]) -> set[str]:
    return {field for field, count in Counter(map(str.lower, fields)).items() if count > 1}


class Reader(ABC):
    fields: list[str]
    """The file's columns as it spells them. For JSON, the keys of the first rows."""
    repeated: Collection[str] = ()
    """The lower-case fields that a row has more than once."""

    def __init__(self, connection: sql.Connection, path: Path) -> None:
        self.connection, self.path = connection, path

    @abstractmethod
    def rows(self, wanted: Sequence[str]) -> str:
        """A query for these lower-case fields in file order, with NULL for those that it lacks."""

    @abstractmethod
    def raw(self, numbers: Collection[int]) -> dict[int, RawRow]:
        """The rows of that query with these numbers, which count from 1."""

    def keys(self) -> str | None:
        """A query for each row's `number` and lower-case `keys`. None if rows cannot differ."""
        return None

    def unparsed(self) -> list[tuple[int, str, str]]:
        """Position, reason and text of what the last `rows` query had to leave out."""
        return []

    def is_empty(self) -> bool:
        first = self.connection.execute(f"FROM ({self.rows(['any'])}) LIMIT 1").fetchall()
        return not first and not self.unparsed()

    def numbered(self, scan: str, text: str, numbers: Collection[int]) -> dict[int, RawRow]:
        found = self.connection.execute(
            f"""SELECT number, text FROM (SELECT row_number() OVER () AS number, {text} AS text
                FROM {scan} AS record) WHERE number IN (SELECT unnest(?))""",
            [list(numbers)],
        )
        return {number: (number, text) for number, text in found.fetchall()}


class JsonLines(Reader):
    options = "format = 'newline_delimited', ignore_errors = true"

    def __init__(self, connection: sql.Connection, path: Path) -> None:
        super().__init__(connection, path)
        found = connection.execute(f"""SELECT DISTINCT json_keys(json)
            FROM (FROM {self.scan("read_json_objects")} LIMIT {HEAD_ROWS})""")
        rows = [keys for (keys,) in found.fetchall() if keys]
        self.fields = sorted({key for keys in rows for key in keys})
        self.repeated = {key for keys in rows for key in repeated_in(keys)}

    def scan(self, function: str, *more: str) -> str:
        limit = f"maximum_object_size = {MAX_LINE_BYTES}"
        as_it_is = "hive_partitioning = false, compression = 'uncompressed'"
        arguments = sql.exact_path(self.path), self.options, limit, as_it_is
        return f"{function}({', '.join((*arguments, *more))})"

    def rows(self, wanted: Sequence[str]) -> str:
        # Every known field is asked for, since one may first appear late in the file.
        columns = ", ".join(f"{quoted(name)}: 'VARCHAR'" for name in wanted)
        options = "records = true", "case_insensitive_keys = true", f"columns = {{{columns}}}"
        return f"FROM {self.scan('read_json', *options)}"

    def keys(self) -> str:
        return f"""SELECT row_number() OVER () AS number, keys FROM (
            SELECT list_transform(json_keys(json), lambda key: lower(key)) AS keys
            FROM {self.scan("read_json_objects")})"""

    def raw(self, numbers: Collection[int]) -> dict[int, RawRow]:
        """DuckDB gives a row of NULLs for a broken line and none for a blank one."""
        wanted, found = set(numbers), {}
        with self.path.open(encoding="utf-8-sig", errors="backslashreplace", newline="\n") as file:
            lines = (each for each in enumerate(file, 1) if each[1].strip(string.whitespace))
            for number, (position, line) in zip(range(1, max(wanted) + 1), lines, strict=False):
                if number in wanted:
                    found[number] = position, line.rstrip("\r\n")
        return found


class JsonArray(JsonLines):
    options = "format = 'array'"

    def __init__(self, connection: sql.Connection, path: Path) -> None:
        super().__init__(connection, path)
        # DuckDB takes an array that is cut after a comma for a whole one.
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
            if not file.read().rstrip().endswith(b"]"):
                raise duckdb.InvalidInputException("the JSON array has no closing bracket")

    def raw(self, numbers: Collection[int]) -> dict[int, RawRow]:
        return self.numbered(self.scan("read_json_objects"), "json::VARCHAR", numbers)


class Columnar(Reader):
    """A file with the same columns in every row."""

    scan: str

    @abstractmethod
    def text(self, index: int) -> str:
        """An expression for the field at this position."""

    def rows(self, wanted: Sequence[str]) -> str:
        def value(name: str) -> str:
            # Yelp spelled one attribute in two letter cases, and a row has either.
            found = [self.text(i) for i, field in enumerate(self.fields) if field.lower() == name]
            return f"coalesce({', '.join(found) or 'NULL'})::VARCHAR AS {quoted(name)}"

        columns = map(value, wanted)
        return f"SELECT {', '.join(columns)} FROM {self.scan}"

    def raw(self, numbers: Collection[int]) -> dict[int, RawRow]:
        return self.numbered(self.scan, "to_json(record)::VARCHAR", numbers)


class Parquet(Columnar):
    def __init__(self, connection: sql.Connection, path: Path) -> None:
        super().__init__(connection, path)
        self.scan = sql.parquet(path)
        described = connection.execute(f"DESCRIBE FROM {self.scan}").fetchall()
        self.types = {name: kind for name, kind, *_ in described}
        self.fields = list(self.types)

    def text(self, index: int) -> str:
        field = self.fields[index]
        kind = self.types[field]
        if kind == "BLOB":
            return f"decode({quoted(field)})"
        is_nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
        return f"to_json({quoted(field)})" if is_nested else quoted(field)


def open_json(connection: sql.Connection, path: Path) -> Reader:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        is_array = file.read(4096).lstrip().startswith("[")
    return (JsonArray if is_array else JsonLines)(connection, path)
