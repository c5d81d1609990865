"""A user's published list. It imports only DuckDB, so that a plain look-up starts quickly."""

from pathlib import Path
from typing import Any, Protocol

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lists.fill import ListRules

Rows = list[dict[str, Any]]

# A row has its `rank`, then these two groups of columns, and last its `distance_km`.
DETAILS = "business_id, name, address, city, metro_name, latitude, longitude, categories"
OUTCOME = "score, predicted_stars, source, reason"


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


def published_list(connection: sql.Connection, user_id: str) -> Rows:
    """From the database attached as `published`. It is empty for a user who has no list."""
    query = f"""SELECT rank, {DETAILS}, {OUTCOME}, NULL AS distance_km
        FROM published.recommendations JOIN published.restaurants USING (business_id)
        WHERE user_id = ? ORDER BY rank"""
    with connection.cursor() as cursor:
        return sql.records(cursor, query, [user_id])
