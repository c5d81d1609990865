"""The reader of CSV files, which finds their delimiter and their way of escaping quotes."""

import csv
import mmap
from collections.abc import Collection
from pathlib import Path

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.readers import MAX_LINE_BYTES, Columnar, RawRow, quoted, repeated_in

MAX_HEADER_CHARACTERS = 1 << 16
# How R, databases, pandas and Excel write a missing value in CSV. In quotes, each is text.
NULL_STRINGS = ("", "NA", "NULL", "null", "\\N", "nan", "<NA>", "#N/A")


class Csv(Columnar):
    """Positions are rows as a spreadsheet numbers them, with the header as row 1."""

    def __init__(self, connection: sql.Connection, path: Path) -> None:
        super().__init__(connection, path)
        # A few broken rows make DuckDB's sniffer find one column, so only the header is sniffed.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            header = file.readline(MAX_HEADER_CHARACTERS).strip("\n")
        self.delimiter = max(",;\t|", key=header.count)
        names = next(csv.reader([header], delimiter=self.delimiter, skipinitialspace=True), [""])
        self.fields = [name.strip() or f"column {index}" for index, name in enumerate(names, 1)]
        self.repeated = repeated_in(self.fields)
        self.columns = [
            f"{field} {index}" if field.lower() in self.repeated else field
            for index, field in enumerate(self.fields, 1)
        ]
        self.escape = self.find_escape()
        self.scan = self.scan_with(self.escape)
        self.forget_rejects()

    def scan_with(self, escape: str) -> str:
        columns = ", ".join(f"{sql.literal(name)}: 'VARCHAR'" for name in self.columns)
        # DuckDB refuses a null string that holds the escape.
        nulls = ", ".join(sql.literal(each) for each in NULL_STRINGS if escape not in each)
        return f"""read_csv({sql.exact_path(self.path)}, columns = {{{columns}}}, header = true,
            auto_detect = false, delim = '{self.delimiter}', quote = '"', escape = '{escape}',
            nullstr = [{nulls}], allow_quoted_nulls = false,
            max_line_size = {MAX_LINE_BYTES}, hive_partitioning = false,
            store_rejects = true, rejects_line_size_limit = {MAX_LINE_BYTES})"""

    def find_escape(self) -> str:
        """A quote, or the backslash of Spark and MySQL if more rows can be read with that."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return max('"\\', key=self.readable_rows) if data.find(b'\\"') >= 0 else '"'

    def readable_rows(self, escape: str) -> int:
        query = f"SELECT count(*), count(COLUMNS(*)) FROM {self.scan_with(escape)}"
        return self.connection.execute(query).fetchall()[0][0]

    def forget_rejects(self) -> None:
        """DuckDB records only scans that reject a row, so an earlier scan's rejects must go."""
        self.connection.execute(
            "DROP TABLE IF EXISTS reject_errors; DROP TABLE IF EXISTS reject_scans"
        )

    def text(self, index: int) -> str:
        value = f"nullif({quoted(self.columns[index])}, '')"
        return value if self.escape == '"' else f"nullif({value}, '\\N')"

    def unparsed(self) -> list[tuple[int, str, str]]:
        rejected = self.connection.execute("""
            SELECT line, 'the row is not CSV in UTF-8: ' || max(lower(error_type)),
                ltrim(min(csv_line), chr(10))
            FROM reject_errors WHERE scan_id = (SELECT max(scan_id) FROM reject_scans)
                AND trim(csv_line, ' ' || chr(9) || chr(10)) <> ''
            GROUP BY line ORDER BY line""").fetchall()
        for position, reason, text in rejected:
            if reason.endswith("unquoted value") and "\n" in text.strip():
                raise csv.Error(f"a stray quote in row {position} hides where the next rows begin")
        return rejected

    def raw(self, numbers: Collection[int]) -> dict[int, RawRow]:
        found = super().raw(numbers)
        left_out = {position for position, *_ in self.unparsed()}
        positions = [n for n in range(1, max(numbers) + len(left_out) + 2) if n not in left_out]
        return {number: (positions[number], text) for number, (_, text) in found.items()}
