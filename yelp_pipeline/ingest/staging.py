"""Loads one file: converts its values, quarantines its bad rows, and merges the others."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from yelp_pipeline.core import sql
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.ingest import ledger
from yelp_pipeline.ingest.columns import FileColumns
from yelp_pipeline.ingest.csv_reader import Csv
from yelp_pipeline.ingest.deletions import DeletedFlags
from yelp_pipeline.ingest.errors import Refused
from yelp_pipeline.ingest.forgotten_rows import RowEraser, without_forgotten
from yelp_pipeline.ingest.merge import FileMerge
from yelp_pipeline.ingest.quarantine import BadRows
from yelp_pipeline.ingest.readers import HEAD_ROWS, MAX_LINE_BYTES, Parquet, Reader, open_json
from yelp_pipeline.ingest.recognition import (
    FIX_FORMAT,
    identify,
    is_side_table,
    refuse_business_stars,
)
from yelp_pipeline.ingest.report import FileReport
from yelp_pipeline.ingest.shapes.query import first_problem, typed_rows
from yelp_pipeline.ingest.sources import DataFile
from yelp_pipeline.ingest.tables import BUSINESSES, FLAG_TABLES
from yelp_pipeline.settings.ingest import Ingest

READERS = {"csv": Csv, "parquet": Parquet, "json": open_json}
NO_ROWS = "no rows for any table"
SIDE_TABLE = "a side table, whose columns are not read"
# These official fields are not stored, and are not reported as unknown.
UNUSED_FIELDS = {"type", "neighborhood", "neighborhoods", "synthetic"}


def stage(
    connection: sql.Connection,
    file: DataFile,
    batch_id: int,
    settings: Ingest,
    forgotten: Forgotten,
) -> FileReport | str:
    """Load the file and record it in the ledger, or return the reason why it is skipped."""
    if not file.path.stat().st_size:
        return NO_ROWS
    with refusing_unreadable(file):
        reader = READERS[str(file.format)](connection, file.path)
        columns = FileColumns(file, reader, settings.columns)
        # The index of Yelp's photo download often lies in the same folder.
        if "photo_id" in columns.names or reader.is_empty():
            return NO_ROWS
        if is_side_table(connection, columns):
            return SIDE_TABLE
        table = identify(connection, columns)
        refuse_business_stars(connection, columns, table)
        if table == BUSINESSES:
            columns.find_quoted(["name", "address"])
        fields = columns.names
        merge = FileMerge(connection, table, batch_id, ledger.next_file_id(connection))
        flags = DeletedFlags(merge)
        wanted = [*merge.columns, *table.aliases, "synthetic", *flags.fields]
        given = table.columns_from(fields) & set(merge.columns)
        # Flags alone are neither generated nor real, so they suit any home.
        synthetic = None if table.name in FLAG_TABLES else is_synthetic(connection, reader)
        problem = first_problem(table, merge.columns, synthetic, reader.fields)
        rows = typed_rows(table, columns.rows(wanted))
        rows, problem = without_forgotten(rows, flags.problem(problem), merge.columns, forgotten)
        read = merge.append(rows, problem)
        given |= merge.non_null_columns(set(merge.columns) - given)
        merge.find_conflicts(given, absent_masks(columns, merge))
        bad = BadRows(file.name, reader, merge, given)
        read += len(bad.unparsed)
        dropped = bad.drop_forgotten(RowEraser(forgotten, settings.columns)) if forgotten else 0
        bad.refuse_if_too_many(read, settings)
        bad.keep()
    updated, unchanged = merge.upsert(given)
    updated += bad.only_flags
    if (deleted := flags.merge(rows)) is not None:
        given.add("deleted")
    quarantined = bad.reasons.total()
    report = FileReport(
        file.name,
        table.name,
        read,
        read - updated - unchanged - quarantined - dropped,
        updated,
        unchanged,
        quarantined,
        dict(bad.reasons),
        columns.others({*wanted, *UNUSED_FIELDS}),
        dropped,
        deleted or 0,
    )
    ledger.record_file(merge, report, file.checksum, sorted(given), synthetic)
    return report


def absent_masks(columns: FileColumns, merge: FileMerge) -> str | None:
    """A query for the columns that each row leaves out, under their own names and any alias."""
    if not (keys := columns.reader.keys()):
        return None
    aliases, terms = merge.table.aliases, []
    for name, bit in merge.bits.items():
        spellings = [name, *(alias for alias in aliases if name in aliases[alias])]
        fields = (sql.literal(field) for each in spellings for field in columns.sources(each))
        is_given = f"list_has_any(keys, [{', '.join(fields)}])"
        terms.append("0" if name in columns.constants else f"if({is_given}, 0, {bit})")
    # The first column is the id, which tips and check-ins derive from their other columns.
    return f"SELECT number, {' | '.join(terms[1:])} AS absent FROM ({keys})"


def is_synthetic(connection: sql.Connection, reader: Reader) -> bool:
    """Whether the first rows are generated. Every row is later checked against the answer."""
    head = f"FROM ({reader.rows(['synthetic'])}) LIMIT {HEAD_ROWS}"
    answer = connection.execute(f"SELECT bool_or(is_generated(synthetic)) FROM ({head})")
    return bool(answer.fetchall()[0][0])


@contextmanager
def refusing_unreadable(file: DataFile) -> Iterator[None]:
    name = file.name
    try:
        yield
    except (duckdb.OperationalError, duckdb.FatalException, duckdb.InterruptException):
        raise  # The machine has failed, as with a full disk, and the file may be fine.
    except (duckdb.Error, csv.Error) as error:
        if "maximum_object_size" in str(error):
            cause = f"{name} has a line of more than {MAX_LINE_BYTES >> 20} MB."
            raise Refused(cause, "Put each row on a line of its own.") from error
        detail = str(error).replace(str(file.path), name).partition("\n")[0].rstrip(". ")
        detail = detail.removeprefix("Invalid Input Error: ")
        raise Refused(f"{name} is cut short or cannot be read: {detail}.", FIX_FORMAT) from error
