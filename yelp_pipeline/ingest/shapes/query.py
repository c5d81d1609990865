"""The query that types a file's rows and says what is wrong with each bad one."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta

from yelp_pipeline.core import sql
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


def define_macros(connection: sql.Connection) -> None:
    connection.execute("SET TimeZone = 'UTC'")
    today = max(date.today(), datetime.now(UTC).date())
    connection.execute("SET VARIABLE tomorrow = ?", [today + timedelta(days=1)])
    connection.execute(sql.script(__file__, "macros"))


def typed_rows(table: Table, rows: str) -> str:
    """The table's columns, its own `problem` for each row, and the row as it came in `raw`."""
    return f"FROM (WITH raw AS NOT MATERIALIZED ({rows}) FROM ({sql.script(__file__, table.name)}))"


def first_problem(table: Table, columns: Mapping[str, str], synthetic: bool) -> str:
    """An expression over `typed_rows`: why the row is bad, or NULL."""
    too_deep = (f"is_deeper(raw.{name}, {MAX_NESTING})" for name in NESTED if name in columns)
    errors = {
        TOO_DEEP: " OR ".join(too_deep) or "false",
        BROKEN: " AND ".join(f"raw.{name} IS NULL" for name in columns),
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
    errors[MIXED] = f"is_generated(raw.synthetic) <> {synthetic}"
    cases = (f"WHEN {test} THEN '{reason}'" for reason, test in errors.items())
    return f"CASE {' '.join(cases)} ELSE problem END"
