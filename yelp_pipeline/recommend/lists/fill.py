"""Filling short lists from the popular ones. It needs only DuckDB, so look-ups can share it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.excluded import FOLDER, add_exclusion_views

# `lost_ranks` has a bit of a 128-bit integer for each of a user's rows.
MAX_STORED_ROWS = 125


class ListRules(NamedTuple):
    """The settings that shape a list. A release or a model that names none had these defaults."""

    size: int = 10
    min_stars: float = 1
    variety: float = 0

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(**{name: settings[name] for name in cls._fields if name in settings})

    def with_spares(self, extra: int = 0) -> int:
        """How many rows are kept for a user who needs `extra` spares beyond the usual ones."""
        return min(max(self.size, 10) + max(self.size // 4, 5) + extra, MAX_STORED_ROWS)


def set_allowed(
    connection: sql.Connection,
    restaurants: str,
    blocked_ids: Iterable[str] = (),
    *,
    rules: ListRules,
) -> None:
    """Choose what may be listed, with a query that gives rows of the catalogue.

    This defines `allowed`, the view `popular`, and the macro `explained`.
    """
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE allowed AS
        SELECT *, expected_stars < ?::DOUBLE AS is_low FROM ({restaurants})
        WHERE is_candidate AND business_id NOT IN (SELECT unnest(?::VARCHAR[]))""",
        [rules.min_stars, list(blocked_ids)],
    )
    connection.execute(f"SET VARIABLE length = {rules.size}")
    connection.execute(sql.script(__file__, "popular") + sql.script(__file__, "reasons"))


def fill_lists(
    connection: sql.Connection, users_query: str, rows_query: str, keep_rows: bool = False
) -> None:
    """Create the table `filled`, with a full list for each user. Call `set_allowed` first.

    `users_query` selects rows of `user_metros`, and `rows_query` the rows those users have so far.
    With `keep_rows` those all stay in front. Otherwise they give way as the rules demand.
    """
    connection.execute("SET VARIABLE keep_rows = ?", [keep_rows])
    connection.execute(f"CREATE OR REPLACE TEMP TABLE wanted AS {users_query}")
    connection.execute(f"CREATE OR REPLACE TEMP TABLE ranked AS {rows_query}")
    connection.execute(sql.script(__file__, "fill"))


def add_list_views(connection: sql.Connection, folders: Mapping[str, Path]) -> None:
    """Define `candidates`, `listed_users`, `user_metros`, `visited` and `catalogue`.

    They are what the steps wrote, after the exclusions that concern single users. The restaurants
    that are excluded for everyone go to `set_allowed`.
    """
    sql.add_view(connection, "catalogue", folders["popular"] / "catalogue.parquet")
    for name in ("user_metros", "visited"):
        sql.add_view(connection, f"stored_{name}", folders["popular"] / f"{name}.parquet")
    shards = [folders[name] for name in sorted(folders) if name.startswith("lists_")]
    sql.add_view(connection, "stored_candidates", *(each / "candidates.parquet" for each in shards))
    sql.add_view(connection, "stored_users", folders["snapshot"] / "users.parquet")
    add_exclusion_views(connection, folders.get(FOLDER))
    connection.execute(sql.script(__file__, "excluded"))
