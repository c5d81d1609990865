"""A user's published list. It imports only DuckDB, so that a plain look-up starts quickly."""

from pathlib import Path
from typing import Any, Protocol

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.fill import ListRules, add_list_views

Rows = list[dict[str, Any]]

DETAILS = "business_id, name, address, city, metro_name, latitude, longitude, categories"


class ReleaseFiles(Protocol):
    """The part of `release.Release` that a look-up needs. This package cannot import that one."""

    @property
    def manifest(self) -> Any: ...

    @property
    def excluded(self) -> list[str]: ...

    @property
    def list_rules(self) -> ListRules: ...

    def connect(self) -> sql.Connection: ...

    def parquet(self, table: str) -> Path: ...

    def lookup(self, step: str) -> Path: ...

    def model_folder(self, name: str) -> Path: ...


def connect(release: ReleaseFiles) -> sql.Connection:
    """A connection with the views of `add_list_views`."""
    connection = sql.connect()
    add_list_views(connection, {step.name: step for step in release.lookup("").iterdir()})
    return connection


class PublishedLists:
    """It reads the database that is attached as `published`. Threads may share it."""

    def __init__(self, connection: sql.Connection) -> None:
        self.connection = connection
        # A join would take several times as long as reading the list does.
        self._details: dict[str, dict[str, Any]] = {}

    def bare_rows(self, user_id: str) -> Rows:
        """The columns of the table alone. There are no rows for a user who has no list."""
        query = """SELECT rank, business_id, score, predicted_stars, source, reason
            FROM published.recommendations WHERE user_id = ? ORDER BY rank"""
        return self._records(query, [user_id])

    def rows(self, user_id: str) -> Rows:
        rows = self.bare_rows(user_id)
        if new := [row["business_id"] for row in rows if row["business_id"] not in self._details]:
            query = f"""SELECT {DETAILS} FROM published.restaurants
                WHERE business_id IN ({", ".join("?" * len(new))})"""
            self._details |= {row["business_id"]: row for row in self._records(query, new)}
        return [with_details(row, self._details[row["business_id"]]) for row in rows]

    def _records(self, query: str, values: list[str]) -> Rows:
        with self.connection.cursor() as cursor:
            return sql.records(cursor, query, values)


def with_details(row: dict[str, Any], details: dict[str, Any]) -> dict[str, Any]:
    return {"rank": row["rank"], **details, **row, "distance_km": None}
