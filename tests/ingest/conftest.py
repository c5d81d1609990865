import json

import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.ingest import load, warehouse
from yelp_pipeline.ingest.tables import TABLES
from yelp_pipeline.ingest.undo import undo
from yelp_pipeline.settings import load_settings


class Site:
    """A home, and a folder for the files that are delivered to it."""

    def __init__(self, folder, home="home", **limits):
        self.files = folder / "files"
        self.files.mkdir(parents=True)
        self.settings = load_settings(home=folder / home, ingest=limits)
        self.home = self.settings.paths

    def write(self, name, content):
        """Content is bytes, text, or JSON Lines rows. A row that is a string is left as it is."""
        if isinstance(content, list):
            content = "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in content)
        path = self.files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def ingest(self, source, replace=False, **options):
        return load.ingest(self.settings, source, replace, **options)

    def deliver(self, *files, replace=False, **options):
        """One batch of JSON Lines files."""
        folder = f"delivery-{len(list(self.files.iterdir()))}"
        for part, rows in enumerate(files):
            self.write(f"{folder}/{part}.json", rows)
        return self.ingest(self.files / folder, replace, **options)

    def undo(self, report, **options):
        return undo(self.settings, report.batch_id, **options)

    def rows(self, *queries):
        with warehouse.opened(self.home.warehouse, write=False, seconds=0) as connection:
            connection.execute("USE warehouse")
            found = [sql.records(connection, query) for query in queries]
        return found if len(found) > 1 else found[0]

    def column(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]

    def tables(self):
        queries = (
            f"SELECT * EXCLUDE (batch_id, file_id, fingerprint) FROM {name} ORDER BY {table.key}"
            for name, table in TABLES.items()
        )
        return dict(zip(TABLES, self.rows(*queries), strict=True))

    @property
    def state(self):
        return warehouse.state(self.home)

    @staticmethod
    def review(number, **fields):
        return {
            "review_id": f"r{number}",
            "user_id": f"u{number}",
            "business_id": "b1",
            "stars": 1 + number % 5,
            "useful": 0,
            "text": f"Visit number {number}.",
            "date": f"2020-01-{1 + number % 28:02} 12:00:00",
        } | fields

    @staticmethod
    def business(number, **fields):
        return {
            "business_id": f"b{number}",
            "name": f"Diner {number}",
            "address": f"{number} Elm St",
            "city": "Ashford",
            "latitude": 40 + number / 100,
            "longitude": -75.5,
            "is_open": 1,
            "categories": "Restaurants, Diners",
        } | fields


@pytest.fixture
def new_site(tmp_path_factory):
    return lambda **limits: Site(tmp_path_factory.mktemp("site"), **limits)


@pytest.fixture
def site(new_site):
    return new_site()
