"""Pointing the readers' views at other tables, in one transaction.

A view is replaced and never dropped, so its grants and the views that readers built on it stay.
"""

import time

import psycopg
from psycopg.errors import DataError, LockNotAvailable, ProgrammingError

from yelp_pipeline.core.errors import PipelineError, Unavailable

COLUMNS = """SELECT quote_ident(attname), format_type(atttypid, atttypmod),
        coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, '')
    FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 ORDER BY attnum"""
READERS = """SELECT DISTINCT pid FROM pg_locks WHERE granted AND pid <> pg_backend_pid()
    AND relation IN (SELECT to_regclass(unnest(%s::text[]))) ORDER BY pid"""
DEADLOCK_SECONDS = "SELECT extract(epoch FROM current_setting('deadlock_timeout')::interval)::float"


def switch_views(
    connection: psycopg.Connection, tables: dict[str, str | None], wait_seconds: float
) -> None:
    """`tables` gives each view's table, or None if the release has none. All names are quoted."""
    queries = {view: view_query(connection, view, table) for view, table in tables.items()}
    order = [view for view, query in queries.items() if query]
    # Readers queue behind a switch that waits. It gives up long before PostgreSQL would look for a
    # deadlock, in which a reader that takes the views in another order could be the one to fail.
    [(deadlock_seconds,)] = connection.execute(DEADLOCK_SECONDS).fetchall()
    deadline = time.monotonic() + wait_seconds
    while busy := try_switch(connection, {each: queries[each] for each in order}, deadlock_seconds):
        if time.monotonic() > deadline:
            readers = connection.execute(READERS, [order]).fetchall()
            raise Unavailable(
                f"Readers' transactions have held {busy} for {wait_seconds:g} s, in the server "
                f"processes {[each for (each,) in readers]}.",
                "End them, and run `yelp-pipeline export`, which keeps the loaded tables.",
            )
        # Taking the busy view first converges on the order in which readers take them.
        order.sort(key=lambda view: view != busy)
        time.sleep(deadlock_seconds / 2)


def try_switch(
    connection: psycopg.Connection, queries: dict[str, str], deadlock_seconds: float
) -> str | None:
    """Replace all the views, or else none and return the one that readers did not let go of."""
    end = time.monotonic() + deadlock_seconds / 2
    try:
        with connection.transaction():
            for view, query in queries.items():
                milliseconds = max(1, int((end - time.monotonic()) * 1000))
                connection.execute(
                    f"SET LOCAL lock_timeout = {milliseconds}; "
                    f"CREATE OR REPLACE VIEW {view} AS {query}"
                )
    except LockNotAvailable:
        return view
    return None


def view_query(connection: psycopg.Connection, view: str, table: str | None) -> str:
    """The table's rows in the view's shape, since PostgreSQL lets a view only gain columns.

    A column that the table lacks is NULL, and with no table the view has no rows. The query is
    empty if there is neither a view nor a table.
    """
    types = {name: kind for name, kind, _ in connection.execute(COLUMNS, [table])}
    values = []
    for name, kind, collation in connection.execute(COLUMNS, [view]).fetchall():
        found = types.pop(name, None)
        if found not in (None, kind) and not is_lossless(connection, table, name, found, kind):
            raise PipelineError(
                f"The column {name} of {view} is {kind}, which cannot hold the new {found} values.",
                "Drop that view, run `yelp-pipeline export`, and grant access to it again.",
            )
        values.append(f"{name if found else 'NULL'}::{kind}{collation} AS {name}")
    rows = f"FROM {table}" if table else "WHERE false"
    return f"SELECT {', '.join([*values, *types])} {rows}" if values or types else ""


def is_lossless(
    connection: psycopg.Connection, table: str | None, column: str, old: str | None, new: str
) -> bool:
    changed = f"SELECT FROM {table} WHERE {column}::{new}::{old} <> {column} LIMIT 1"
    try:
        return not connection.execute(changed).rowcount
    except (DataError, ProgrammingError):
        return False
