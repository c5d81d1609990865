import gc
import itertools
import os
import shutil
import socket
from datetime import date

import pyarrow as pa
import pytest

from tests.leaver import leave_traces
from tests.scenario import FIRST_AS_OF, Scenario
from tests.webhook import running_webhook
from yelp_pipeline.core import sql
from yelp_pipeline.core.resources import prepare_libraries
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.snapshot.build import build_snapshot

pytest_plugins = ["tests.in_memory", "tests.parallel"]

WAREHOUSE = """
    ATTACH ':memory:' AS warehouse;
    CREATE TABLE warehouse.businesses (
        business_id TEXT, name TEXT, address TEXT, city TEXT, state TEXT, latitude DOUBLE,
        longitude DOUBLE, is_open BOOLEAN, categories TEXT[], attributes MAP(TEXT, TEXT),
        hours MAP(TEXT, TEXT));
    CREATE TABLE warehouse.reviews (
        review_id TEXT, user_id TEXT, business_id TEXT, stars TINYINT, date TIMESTAMP, text TEXT,
        useful INT, funny INT, cool INT, batch_id INT DEFAULT 1, fingerprint UBIGINT);
    CREATE TABLE warehouse.users (
        user_id TEXT, yelping_since TIMESTAMP, elite SMALLINT[], friends TEXT[]);
    CREATE TABLE warehouse.tips (user_id TEXT, business_id TEXT, date TIMESTAMP);
"""
RESTAURANT = {
    "city": "Alder",
    "state": "ZZ",
    "latitude": 40.0,
    "longitude": -100.0,
    "categories": ["Restaurants"],
}


def pytest_configure():
    # A developer's own settings must not reach the tests, nor the tests their registry.
    for name in list(os.environ):
        if name.startswith(("YELP_PIPELINE_", "MLFLOW_TRACKING_")):
            del os.environ[name]
    # No S3 client may look for keys or a region outside this machine.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    # Test processes share the cores.
    os.environ["YELP_PIPELINE_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    prepare_libraries()
    # Each of the hundreds of processes that the tests start would compile the package anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # As in the command, since the libraries' millions of objects make each collection slow.
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def make_snapshot(tmp_path_factory):
    """Build a snapshot from dict rows. A business needs only its id, and a review its two ids."""

    def make(businesses, reviews, users=(), tips=(), as_of=date(2021, 1, 1), earlier=None, **scope):
        numbers = (f"r{number:07}" for number in itertools.count())
        tables = {
            "businesses": [RESTAURANT | {"name": row["business_id"]} | row for row in businesses],
            "reviews": [
                {"review_id": next(numbers), "stars": 4, "date": "2020-01-01"} | row
                for row in reviews
            ],
            "users": list(users),
            "tips": [{"date": "2020-01-01"} | row for row in tips],
        }
        connection = sql.connect().execute(WAREHOUSE)
        for name, rows in tables.items():
            if columns := {column for row in rows for column in row}:
                arrays = {each: as_array(each, [row.get(each) for row in rows]) for each in columns}
                connection.register("given", pa.table(arrays))
                connection.execute(f"INSERT INTO warehouse.{name} BY NAME FROM given")
        connection.execute("UPDATE warehouse.reviews SET fingerprint = hash(reviews)")
        folder = tmp_path_factory.mktemp("snapshot")
        return build_snapshot(connection, Scope(**scope), as_of, folder, earlier and earlier.folder)

    return make


def as_array(column, values):
    if column in ("attributes", "hours"):
        return pa.array(values, pa.map_(pa.string(), pa.string()))
    return pa.array([str(each) if isinstance(each, date) else each for each in values])


@pytest.fixture(scope="session")
def small_source(built_once):
    from yelp_pipeline.demo.generator import generate

    return built_once("source", lambda folder: generate(folder / "yelp", 4000)) / "yelp"


@pytest.fixture(scope="session")
def small_inputs(small_source, tmp_path_factory):
    """The snapshot and tokens of the small source."""
    from yelp_pipeline.ingest.load import ingest
    from yelp_pipeline.refresh.runner import inputs_for

    settings = Settings(home=tmp_path_factory.mktemp("home"))
    ingest(settings, small_source)
    inputs: StepInputs = inputs_for(settings, None, "tokens")
    return inputs


@pytest.fixture(scope="session")
def published_home(small_source, built_once, tmp_path_factory):
    """The settings of a home with one live release. Tests share it, so they must not change it."""
    from yelp_pipeline.ingest.load import ingest
    from yelp_pipeline.refresh.plan import Request
    from yelp_pipeline.refresh.runner import refresh

    def build(home):
        ingest(Settings(home=home), small_source)
        refresh(Settings(home=home), Request())

    home = tmp_path_factory.mktemp("published") / "home"
    return Settings(home=shutil.copytree(built_once("published", build), home, symlinks=True))


@pytest.fixture(scope="session")
def first_release(small_source, built_once, tmp_path_factory):
    """A scenario in which the data up to `FIRST_AS_OF` is live. Tests must not change it."""

    def build(root):
        scenario = Scenario(small_source, root)
        scenario.ask("run", "--source", scenario.batch(until=FIRST_AS_OF, whole=True))

    return Scenario(small_source, built_once("first", build)).copy(tmp_path_factory.mktemp("first"))


@pytest.fixture(scope="session")
def second_release(first_release, built_once, tmp_path_factory):
    """The first scenario after the rest of the data, with retraining. Tests must not change it."""

    def build(root):
        scenario = first_release.copy(root)
        scenario.ask("run", "--source", scenario.batch(since=FIRST_AS_OF))

    built = Scenario(first_release.source, built_once("second", build))
    return built.copy(tmp_path_factory.mktemp("second"))


@pytest.fixture
def first(first_release, tmp_path):
    return first_release.copy(tmp_path / "first")


@pytest.fixture
def second(second_release, tmp_path):
    return second_release.copy(tmp_path / "second")


@pytest.fixture
def leaving(second_release, built_once, tmp_path):
    """The second scenario, with users who are about to be forgotten."""
    built = built_once("leaving", lambda root: leave_traces(second_release.copy(root)))
    return Scenario(second_release.source, built).copy(tmp_path / "leaving")


@pytest.fixture
def webhook(monkeypatch):
    with running_webhook() as running:
        monkeypatch.setenv("YELP_PIPELINE_MONITORING__WEBHOOK_URL", running.url)
        yield running


@pytest.fixture
def dead_port(monkeypatch):
    """A port on loopback that nothing listens on."""
    # The pipeline moves a URI's login into these, and they must not outlast the test.
    for name in ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD"):
        monkeypatch.setenv(name, "")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
