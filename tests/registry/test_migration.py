import sqlite3
from contextlib import closing

import pytest

from tests.older_mlflow import downgrade
from yelp_pipeline.core.files import checksum
from yelp_pipeline.registry.local_store import database_file
from yelp_pipeline.registry.tracking import sqlite_uri


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def test_an_older_schema_is_backed_up_and_migrated(first_release, tmp_path):
    scenario = first_release.copy(tmp_path / "a%20b?c")
    revision = downgrade(sqlite_uri(path := database_file(scenario.home)))
    path.chmod(0o600)
    assert "Nothing has changed" in scenario.ask("run")["reason"]
    assert scenario.aliases() == first_release.aliases()
    [backup] = (scenario.home.mlflow / "backups").iterdir()
    assert {each.stat().st_mode & 0o777 for each in (path, backup)} == {0o600}
    assert execute(backup, "SELECT * FROM alembic_version") == [(revision,)]
    assert len(execute(backup, "SELECT * FROM registered_model_aliases")) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("DROP TABLE endpoints", "could not migrate"),
        ("UPDATE alembic_version SET version_num = 'later'", "A newer MLflow"),
    ],
)
def test_a_database_that_cannot_be_migrated_is_left_as_it_was(first, change, message):
    downgrade(sqlite_uri(path := database_file(first.home)))
    execute(path, change)
    before = checksum(path)
    assert message in first.refuse("run")
    assert checksum(path) == before


def test_a_database_outside_the_home_is_left_to_its_owner(first, tmp_path, monkeypatch):
    path = database_file(first.home).rename(tmp_path / "theirs.db")
    downgrade(sqlite_uri(path))
    before = checksum(path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", sqlite_uri(path))
    message = first.refuse("run")
    assert "mlflow db upgrade" in message and "Check the server" not in message
    assert checksum(path) == before
