"""An MLflow store whose artifacts are in the home. It does not import MLflow, which is slow."""

import sqlite3
from contextlib import closing
from pathlib import Path

from yelp_pipeline.core.home import Home
from yelp_pipeline.registry.packing import is_intact

# MLflow records an absolute location in each of these columns.
LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def database_file(home: Home) -> Path:
    return home.mlflow / "mlflow.db"


def artifact_root(home: Home) -> Path:
    return home.mlflow / "artifacts"


def local_files(home: Home, run_id: str) -> Path:
    """The folder of the version that the run logged."""
    return artifact_root(home) / run_id / "artifacts" / "model"


def relocate(database_uri: str, old_root: str, new_root: str) -> None:
    """Point the store of a moved or copied home at the artifacts in that home."""
    import sqlalchemy

    engine = sqlalchemy.create_engine(database_uri, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        for table, column in LOCATIONS:
            update = f"UPDATE {table} SET {column} = replace({column}, :old, :new)"
            connection.execute(sqlalchemy.text(update), {"old": old_root, "new": new_root})


def champion_problems(home: Home) -> list[str]:
    """What is wrong with the champions in the home's own store, judged by the sizes of files."""
    query = """SELECT name, version, run_id FROM model_versions
        JOIN registered_model_aliases USING (name, version)
        JOIN model_version_tags USING (name, version)
        WHERE alias = 'champion' AND key = 'training_key'"""
    try:
        uri = f"{database_file(home).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            champions = database.execute(query).fetchall()
    except sqlite3.DatabaseError as error:
        return [f"The model registry {database_file(home)} cannot be read: {error}."]
    return [
        f"The files of the {name} champion, version {number}, are missing or damaged."
        for name, number, run_id in champions
        if not is_intact(local_files(home, run_id), quick=True)
    ]
