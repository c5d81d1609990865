"""The deletions and dismissals in force, and a copy of them that outlasts the warehouse.

Both have the columns `review_id`, `business_id` and `user_id`. A row with only a review or only a
business is a deletion, and one with a business and a user is a dismissal.
"""

from typing import Any

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import atomic_write, checksum, digest
from yelp_pipeline.core.home import Home

NONE = "(SELECT '' AS review_id, '' AS business_id, '' AS user_id WHERE false)"


def current_removals(connection: sql.Connection) -> str:
    """Those of the attached warehouse, to follow `FROM`."""
    # A warehouse before format 3 lacks the tables, and cannot gain them while it is only read.
    query = "FROM duckdb_tables() WHERE table_name = 'inherited_removals'"
    return f"({sql.script(__file__, 'removals')})" if connection.execute(query).fetchall() else NONE


def stored_removals(home: Home) -> str:
    """The copy, to follow `FROM`. `warehouse.state` brings it up to date."""
    return sql.parquet(home.removals) if home.removals.exists() else NONE


def totals(connection: sql.Connection, condition: str = "true") -> list[tuple[int, int]]:
    """Their number and the sum of their hashes, or nothing if there are none."""
    return connection.execute(f"""
        SELECT count(*), sum(hash(hash(review_id, business_id, user_id)))
        FROM {current_removals(connection)} WHERE {condition} HAVING count(*) > 0""").fetchall()


def count_unmatched(connection: sql.Connection, batch_id: int) -> dict[str, int]:
    """A flag may come before its row, but a mistyped id must not pass for a takedown."""
    found = connection.execute(sql.script(__file__, "unmatched"), {"batch": batch_id}).fetchall()
    return {table: count for table, count in sorted(found) if count}


def store_removals(connection: sql.Connection, home: Home) -> dict[str, Any]:
    """Write the copy, and return what the warehouse's summary keeps about it."""
    if found := totals(connection):
        with atomic_write(home.removals) as temporary:
            sql.write_parquet(connection, f"FROM {current_removals(connection)}", temporary)
    else:
        home.removals.unlink(missing_ok=True)
    return {"removals": digest(found), "removals_checksum": stored_checksum(home)}


def stored_checksum(home: Home) -> str | None:
    return checksum(home.removals) if home.removals.exists() else None
