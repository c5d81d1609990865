"""Backing up and migrating the pipeline's own MLflow database, after an upgrade of MLflow.

MLflow would refuse an older schema, or migrate it in place with no backup. Under Docker Compose,
`python -m yelp_pipeline.registry.migration` migrates MLFLOW_BACKEND_STORE_URI.
"""

import logging
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

from alembic.script import ScriptDirectory
from mlflow.store.db.utils import _get_alembic_config, _get_schema_version, _upgrade_db
from sqlalchemy import URL, Engine, NullPool, create_engine, make_url, text
from sqlalchemy.exc import DatabaseError

from yelp_pipeline.core.errors import PipelineError, explain
from yelp_pipeline.core.files import atomic_write

log = logging.getLogger(__name__)


def migrate_sqlite(path: Path) -> None:
    """Migrate a copy and rename it, so that a failure or a kill leaves the database as it was."""
    if revision := outdated_revision(sqlite_engine(path)):
        backup = path.parent / "backups" / f"mlflow-{revision}.db"
        with atomic_write(backup) as temporary:
            copy_sqlite(path, temporary)
        with atomic_write(path.resolve()) as temporary:
            copy_sqlite(backup, temporary)
            upgrade(sqlite_engine(temporary), str(backup))


def migrate_postgres(uri: str) -> None:
    """The backup is another database on the server, which needs no `pg_dump` of its version."""
    url = make_url(uri)
    if revision := outdated_revision(engine := create_engine(url, poolclass=NullPool)):
        backup = f"{url.database}_{revision}"
        server = create_engine(url.set(database="postgres"), isolation_level="AUTOCOMMIT")
        with server.connect() as connection:
            exists = text("SELECT 1 FROM pg_database WHERE datname = :name")
            # One that is there is from before a failed attempt, so it is the better one.
            if not connection.scalar(exists, {"name": backup}):
                connection.execute(text(f'CREATE DATABASE "{backup}" TEMPLATE "{url.database}"'))
        upgrade(engine, f"the database {backup}")


def require_current_schema(uri: str) -> None:
    """Others may use a database outside the home with an older MLflow, so it is not migrated."""
    if outdated_revision(create_engine(uri, poolclass=NullPool)):
        raise PipelineError(
            "The database that MLFLOW_TRACKING_URI names has the schema of an older MLflow.",
            'Back it up, and run `mlflow db upgrade "$MLFLOW_TRACKING_URI"`.',
        )


def outdated_revision(engine: Engine) -> str | None:
    """The revision of the database's schema, unless it is the newest or has no tables yet."""
    newest, *older = known_revisions()
    try:
        revision: str | None = _get_schema_version(engine)
    except DatabaseError:
        # MLflow itself reports a database that cannot be read.
        return None
    if revision not in (None, newest, *older):
        raise PipelineError(
            f"A newer MLflow than the installed one has migrated {engine.url.database}.",
            "Install that version again, or restore the backup as docs/deployment.md describes.",
        )
    return None if revision == newest else revision


@cache
def known_revisions() -> list[str]:
    """The newest comes first."""
    scripts = ScriptDirectory.from_config(_get_alembic_config(""))
    return [script.revision for script in scripts.walk_revisions()]


def upgrade(engine: Engine, backup: str) -> None:
    log.warning("Migrating MLflow's database to the installed version. Its backup is %s", backup)
    try:
        _upgrade_db(engine)
    except Exception as error:
        reason = str(error).partition("\n")[0]
        raise PipelineError(
            f"MLflow could not migrate its database: {reason}. Its backup is {backup}.",
            "Fix the cause and run again, or go back to the earlier version of MLflow.",
        ) from error


def sqlite_engine(path: Path) -> Engine:
    return create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool)


def copy_sqlite(source: Path, target: Path) -> None:
    """Unlike a copy of the file, this is consistent even while a server writes to it."""
    with closing(sqlite3.connect(source)) as database, closing(sqlite3.connect(target)) as copy:
        shutil.copymode(source, target)
        database.backup(copy)


if __name__ == "__main__":
    try:
        migrate_postgres(os.environ["MLFLOW_BACKEND_STORE_URI"])
    except (PipelineError, DatabaseError) as error:
        sys.exit(f"Error: {explain(error)}")
