"""Filling lists up from the popular ones. It needs only DuckDB, so that look-ups can share it."""

from collections.abc import Iterable

from yelp_pipeline.core import sql

LIST_LENGTH = 10


def allow(connection: sql.Connection, restaurants: str, blocked_ids: Iterable[str] = ()) -> None:
    """Choose what may be listed, with a query that gives rows of the catalogue.

    This defines `allowed`, the view `popular`, and the macro `explained`.
    """
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE allowed AS FROM ({restaurants})
        WHERE is_candidate AND business_id NOT IN (SELECT unnest(?::VARCHAR[]))""",
        [list(blocked_ids)],
    )
    connection.execute(f"SET VARIABLE length = {LIST_LENGTH}")
    connection.execute(sql.script(__file__, "popular") + sql.script(__file__, "reasons"))


def fill(connection: sql.Connection, wanted: str, offered: str) -> None:
    """Make the table `filled`, with a list for each user in `wanted`. Call `allow` first.

    `wanted` selects rows of `user_metros`, and `offered` the rows that those users have so far.
    """
    connection.execute(f"CREATE OR REPLACE TEMP TABLE wanted AS {wanted}")
    connection.execute(f"CREATE OR REPLACE TEMP TABLE offered AS {offered}")
    connection.execute(sql.script(__file__, "fill"))
