"""The query that types a file's rows and says what is wrong with each bad one."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.flattened import RENAMED_ATTRIBUTES
from yelp_pipeline.ingest.tables import Table

# Real values are nested at most two levels deep.
MAX_NESTING = 32
NESTED = ("attributes", "categories", "hours", "friends", "elite", "text")

UNREADABLE = {
    "INTEGER": "is not a whole number",
    "DOUBLE": "is not a number",
    "BOOLEAN": "is not true, false, 1 or 0",
    "TIMESTAMP": "is not written as YYYY-MM-DD",
}
AMBIGUOUS = "has a separator that may mark thousands or decimals"
BROKEN = "the row is empty or not a JSON object in UTF-8"
MIXED = "generated and real rows are mixed"
TOO_DEEP = f"a value is nested more than {MAX_NESTING} deep"
OTHER_HEADER = "a second header has other columns, or another order; deliver the parts as files"
TOTAL = "the row is a total or a note"
EXCEL = "is an error value of Excel, which took it for a formula; import the column as text"
BYTES = "is written as Python bytes, b'...'; decode the values before the export"
NOT_AN_ID = 'is an object or a list; from pandas, write JSON with orient="records"'
R_LIST = "is written as R's list(...); export with jsonlite::stream_out"


def define_macros(connection: sql.Connection) -> None:
    connection.execute("SET TimeZone = 'UTC'")
    today = max(date.today(), datetime.now(UTC).date())
    connection.execute("SET VARIABLE tomorrow = ?", [today + timedelta(days=1)])
    connection.execute(
        "SET VARIABLE renamed_attributes = map(?, ?)",
        [list(RENAMED_ATTRIBUTES), list(RENAMED_ATTRIBUTES.values())],
    )
    connection.execute(sql.script(__file__, "macros"))


def typed_rows(table: Table, rows: str) -> str:
    """The table's columns, its own `problem` for each row, and the row as it came in `raw`."""
    return f"FROM (WITH raw AS NOT MATERIALIZED ({rows}) FROM ({sql.script(__file__, table.name)}))"


def first_problem(
    table: Table, columns: Mapping[str, str], synthetic: bool | None, fields: Sequence[str]
) -> str:
    """An expression over `typed_rows`: why the row is bad, or NULL."""
    too_deep = (f"is_deeper(raw.{name}, {MAX_NESTING})" for name in NESTED if name in columns)
    errors = {
        TOO_DEEP: " OR ".join(too_deep) or "false",
        BROKEN: " AND ".join(f"raw.{name} IS NULL" for name in columns),
        **export_faults(table, columns, fields),
    }
    for name, kind in columns.items():
        # No review has thousands of stars.
        if kind == "INTEGER" and name != "stars":
            errors[f"{name} {AMBIGUOUS}"] = f"is_ambiguous(raw.{name})"
        # Coordinates that are numbers but impossible become NULL on purpose.
        if kind in UNREADABLE and name not in ("latitude", "longitude"):
            unreadable = f"CASE WHEN {name} IS NULL THEN NOT is_blank(raw.{name}) END"
            errors[f"{name} {UNREADABLE[kind]}"] = unreadable
        if name == table.key:
            errors[f"{name} is missing"] = f"{name} IS NULL"
    if synthetic is not None:
        errors[MIXED] = f"is_generated(raw.synthetic) <> {synthetic}"
    cases = (f"WHEN {test} THEN {sql.literal(reason)}" for reason, test in errors.items())
    return f"CASE {' '.join(cases)} ELSE problem END"


def export_faults(
    table: Table, columns: Mapping[str, str], fields: Sequence[str]
) -> dict[str, str]:
    """What other programs make of a row, as a test for each reason."""
    ids = [name for name in columns if name.endswith("_id")]
    first = next(f"raw.{name}" for name in (*table.required, table.key) if name in ids)
    names = ", ".join(sql.literal(name.lower()) for name in {*fields, *columns})
    is_alone = " AND ".join(f"raw.{name} IS NULL" for name in columns if f"raw.{name}" != first)
    tests = {
        OTHER_HEADER: f"is_odd_id({first}, lower({first}) IN ({names}) AND NOT ({is_alone}))",
        TOTAL: " OR ".join(f"is_odd_id(raw.{name}, is_total(raw.{name}))" for name in ids)
        + f" OR is_odd_id({first}, contains(trim({first}), ' ') AND {is_alone})",
    }
    tests |= {f"{name} {NOT_AN_ID}": f"is_json(raw.{name})" for name in ids}
    for name, kind in columns.items():
        if kind.startswith(("VARCHAR", "MAP")):
            tests[f"{name} {EXCEL}"] = f"is_excel_error(raw.{name})"
            tests[f"{name} {BYTES}"] = f"is_bytes(raw.{name})"
    for name in (*NESTED, *table.aliases):
        if name != "text" and (name in columns or name in table.aliases):
            tests[f"{name} {R_LIST}"] = f"is_r_list(raw.{name})"
    return tests
