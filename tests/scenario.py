"""A home that is fed generated data period by period, for the tests of whole refreshes."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.core import sql
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

FIRST_AS_OF = "2021-07-01"


class Scenario:
    def __init__(self, source: Path, root: Path):
        self.source, self.root = source, root
        self.settings = Settings(home=root / "home")
        self.home = self.settings.paths

    def copy(self, root):
        """An independent copy. MLflow records absolute paths, so they are rewritten."""
        shutil.copytree(self.root, root, symlinks=True, dirs_exist_ok=True)
        other = Scenario(self.source, root)
        paths = {
            "experiments": ["artifact_location"],
            "runs": ["artifact_uri"],
            "model_versions": ["source", "storage_location"],
        }
        with closing(sqlite3.connect(other.home.mlflow / "mlflow.db")) as database, database:
            for table, columns in paths.items():
                for column in columns:
                    statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    database.execute(statement, [str(self.root), str(root)])
        return other

    def rows(self, table):
        lines = (self.source / f"yelp_academic_dataset_{table}.json").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def batch(self, since="0", until="9", shuffled=False, whole=False):
        """A folder with the period's reviews. With `whole`, the other tables are in it too."""
        folder = self.root / f"batch-{since}-{until}-{shuffled}"
        reviews = [row for row in self.rows("review") if since <= row["date"] < until]
        if shuffled:
            stars = random.Random(0).sample([row["stars"] for row in reviews], len(reviews))
            reviews = [row | {"stars": each} for row, each in zip(reviews, stars, strict=True)]
        tables = {name: self.rows(name) for name in ("business", "user", "tip") if whole}
        return write_tables(folder, tables | {"review": reviews})

    def invoke(self, command, *arguments, **options):
        words = [command, "--home", str(self.home.root), *map(str, arguments)]
        return CliRunner().invoke(app, words, **options)

    def ask(self, command, *arguments):
        result = self.invoke(command, "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def refuse(self, command, *arguments):
        """The message of a command that must fail."""
        result = self.invoke(command, *arguments)
        assert result.exit_code == 1, result.output
        assert isinstance(result.exception, SystemExit)
        return result.output

    @property
    def live(self):
        return Release.live(self.home)

    def lists(self):
        table = sql.parquet(self.home.current / "recommendations.parquet")
        return sql.connect().sql(f"SELECT * EXCLUDE (release_id) FROM {table}").fetchall()

    def aliases(self):
        with tracking(self.home) as store:
            return Registry(store).aliases()

    def move_champion(self, name, number):
        with tracking(self.home) as store:
            store.client.set_registered_model_alias(name, "champion", number)

    def verdicts(self):
        return {name: each["verdict"] for name, each in self.live.manifest["models"].items()}


def write_tables(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        (folder / f"{name}.json").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder
