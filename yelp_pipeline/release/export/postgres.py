"""Exporting to PostgreSQL. Readers query views, and a second schema holds the tables behind them.

A table is named by its checksum, so an export loads only those that have changed or that an
interrupted one did not finish.
"""

import os
import re

import psycopg
from psycopg.conninfo import conninfo_to_dict

from yelp_pipeline.core import progress, sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import digest
from yelp_pipeline.release.export.copies import ExportRequest, copy_name, verified_parquet
from yelp_pipeline.release.export.postgres_tables import INDEXES, load_table, quoted
from yelp_pipeline.release.export.postgres_views import switch_views
from yelp_pipeline.release.reader import TABLES, Release
from yelp_pipeline.settings.export import Export

VIEWS = ("manifest", *TABLES)
TABLE_NAME = re.compile(r"[a-z_]+_[0-9a-f]{16}")
# A server that has gone silent fails the export within about two minutes.
CONNECTION_DEFAULTS = {
    "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "fallback_application_name": "yelp-pipeline",
}
RELATIONS = """SELECT relname FROM pg_class
    WHERE relnamespace = to_regnamespace(%s) AND relkind NOT IN ('i', 'I')"""
SERVED = """SELECT table_name FROM information_schema.view_table_usage
    WHERE view_schema = %s AND view_name = ANY(%s) AND table_schema = %s"""


def export(request: ExportRequest, settings: Export) -> None:
    wanted = table_names(request.live)
    kept = {*wanted.values(), *(table_names(request.previous).values() if request.previous else ())}
    with connect(settings) as connection:
        schema = Schema(connection, settings.postgres_schema)
        schema.claim(request)
        served = schema.served_tables()
        if served != set(wanted.values()):
            schema.drop_tables(but=kept | served)
            loaded = schema.relations(schema.copies)
            missing = [view for view, table in wanted.items() if table not in loaded]
            for view in progress.track(missing, "Loading PostgreSQL"):
                table, indexes = quoted(schema.copies, wanted[view]), INDEXES.get(view, [])
                load_table(connection, table, source_query(request.live, view), indexes)
            schema.serve(wanted, settings.wait_seconds)
        schema.drop_tables(but=kept)


def table_names(release: Release) -> dict[str, str]:
    """The name of the table behind each view."""
    checksums = {name: table.checksum for name, table in release.manifest.tables.items()}
    checksums["manifest"] = copy_name(release)
    return {name: f"{name}_{digest(checksum)}" for name, checksum in checksums.items()}


def source_query(release: Release, view: str) -> str:
    if view != "manifest":
        return f"FROM {sql.parquet(verified_parquet(release, view))}"
    return f"""SELECT {sql.literal(release.id)} AS release_id,
        {sql.literal(release.manifest.as_of)}::DATE AS as_of,
        {sql.literal(release.manifest.model_dump_json())}::JSON AS manifest"""


def connect(settings: Export) -> psycopg.Connection:
    try:
        options = conninfo_to_dict(str(settings.postgres_url))
    except psycopg.ProgrammingError:
        # The library's message quotes the part that it could not read, which may be the password.
        fix = "Check its options, and write a % in its password as %25 and a space as %20."
        raise PipelineError("`export.postgres_url` is not a valid URL.", fix) from None
    options = CONNECTION_DEFAULTS | options | {"client_encoding": "UTF8"}
    connection = psycopg.connect(autocommit=True, **options)  # type: ignore[arg-type]
    connection.execute(
        f"SET statement_timeout = 0; SET lock_timeout = {int(settings.wait_seconds * 1000) or 1}"
    )
    return connection


class Schema:
    """The readers' schema, and the one beside it that holds the tables and the owner."""

    def __init__(self, connection: psycopg.Connection, name: str) -> None:
        self.connection, self.name, self.copies = connection, name, f"{name}_copies"

    def names(self, query: str, *values: object) -> set[str]:
        return {each for (each,) in self.connection.execute(query, values)}

    def relations(self, schema: str) -> set[str]:
        return self.names(RELATIONS, quoted(schema))

    def served_tables(self) -> set[str]:
        return self.names(SERVED, self.name, list(VIEWS), self.copies)

    def claim(self, request: ExportRequest) -> None:
        execute, owner = self.connection.execute, quoted(self.copies, "owner")
        # It lasts as long as the connection, which a killed export's may do for a while.
        execute("SELECT pg_advisory_lock(hashtext(%s))", [f"yelp-pipeline {self.name}"])
        found, copies = dict[str, str](), self.relations(self.copies)
        if "owner" in copies:
            found = dict(execute(f"SELECT name, value FROM {owner}").fetchall())
            request.require_ownership(found)
        elif taken := sorted(copies | self.relations(self.name) & set(VIEWS)):
            raise PipelineError(
                f"{self.name} or {self.copies} already holds {', '.join(taken[:5])}, which no "
                "home has claimed.",
                "Nothing was changed. Name another schema in `export.postgres_schema`.",
            )
        with self.connection.transaction(), self.connection.cursor() as cursor:
            # IF NOT EXISTS would ask for the right to create a schema even where it exists.
            for schema in {self.name, self.copies} - self.names("SELECT nspname FROM pg_namespace"):
                execute(f"CREATE SCHEMA {quoted(schema)}")
            if found != request.owner:
                execute(f"CREATE TABLE IF NOT EXISTS {owner} (name text, value text)")
                execute(f"DELETE FROM {owner}")
                cursor.executemany(f"INSERT INTO {owner} VALUES (%s, %s)", request.owner.items())

    def serve(self, tables: dict[str, str], wait_seconds: float) -> None:
        views = {
            quoted(self.name, view): quoted(self.copies, tables[view]) if view in tables else None
            for view in VIEWS
        }
        switch_views(self.connection, views, wait_seconds)

    def drop_tables(self, but: set[str]) -> None:
        for table in filter(TABLE_NAME.fullmatch, self.relations(self.copies) - but):
            self.connection.execute(f"DROP TABLE {quoted(self.copies, table)}")
