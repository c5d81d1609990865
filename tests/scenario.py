"""A home that is fed generated data period by period, for the tests of whole refreshes."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path

from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import checksum, digest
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
        shutil.copytree(self.root, root, symlinks=True, dirs_exist_ok=True)
        return Scenario(self.source, root)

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

    def set_open(self, is_open, *business_ids):
        """A new file that closes or reopens the businesses."""
        change = {"is_open": int(is_open), "synthetic": True}
        rows = [{"business_id": each} | change for each in business_ids]
        return write_tables(
            self.root / f"open-{is_open}-{digest(business_ids)}", {"business": rows}
        )

    def most_listed(self, count):
        return [each for each, _ in Counter(row[2] for row in self.lists()).most_common(count)]

    def served(self):
        """Every restaurant that a table of the live release recommends."""
        query = """SELECT business_id FROM recommendations UNION SELECT business_id
            FROM popular_restaurants UNION SELECT similar_business_id FROM similar_restaurants"""
        return {each for (each,) in self.live.connect().sql(query).fetchall()}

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

    def version(self, name, number):
        with tracking(self.home) as store:
            return store.client.get_model_version(name, number)

    def run(self, release_id, name="refresh"):
        """The release's run in MLflow, or that of one of its gates."""
        run_id = manifest_of(Release.named(self.home, release_id))["mlflow_run_ids"][name]
        with tracking(self.home) as store:
            return store.client.get_run(run_id)

    def move_champion(self, name, number):
        with tracking(self.home) as store:
            store.client.set_registered_model_alias(name, "champion", number)

    def verdicts(self):
        return {name: each["verdict"] for name, each in manifest_of(self.live)["models"].items()}


def write_tables(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        (folder / f"{name}.json").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return folder


def contents(folder):
    """The checksum of every file in the folder, to tell later that none has changed."""
    return {path: checksum(path) for path in folder.rglob("*") if path.is_file()}


def manifest_of(release):
    """The manifest as a consumer reads it."""
    return json.loads((release.folder / "manifest.json").read_text())
