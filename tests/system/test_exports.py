"""Exports to a real PostgreSQL and a real object store, while consumers read from both."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import psycopg
import pyarrow.parquet as pq
import pytest
import xxhash
from pyarrow import fs

from tests.scenario import FIRST_AS_OF, manifest_of
from tests.system.doomed import kill
from tests.system.servers import ObjectStore, is_installed
from tests.test_docs import blocks
from yelp_pipeline.core.files import bundled
from yelp_pipeline.release.reader import TABLES

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not is_installed("postgres", "weed"), reason="needs postgres and weed"),
]

LOGIN = "pipeline", "lists"


@pytest.fixture
def store(monkeypatch):
    with ObjectStore.running() as store:
        monkeypatch.setenv("YELP_PIPELINE_EXPORT__FILES_URL", store.url("yelp"))
        monkeypatch.setenv("YELP_PIPELINE_EXPORT__GRACE_SECONDS", "2")
        yield store


def fingerprint(manifest):
    return manifest["release_id"], manifest["tables"]["recommendations"]["checksum"]


def database_reader(database, views, isolation):
    """A function that reads everything in one transaction, with a statement for each view.

    Like a service, it keeps its connection, and so its prepared statements, for as long as it can.
    """
    connection = None

    def read():
        nonlocal connection
        if not connection or connection.closed:
            connection = database.connect("reader", "lists")
        with connection.transaction():
            connection.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
            count = "SELECT count(*) FROM yelp.{}"
            rows = {each: connection.execute(count.format(each)).fetchone()[0] for each in views}
            [(manifest,)] = connection.execute("SELECT manifest FROM yelp.manifest")
            releases = connection.execute("TABLE own.releases").fetchall()
        assert rows == {name: each["rows"] for name, each in manifest["tables"].items()}
        assert releases == [(manifest["release_id"],)]
        return fingerprint(manifest)

    return read


def read_store(store):
    pointer = json.loads(store.read("yelp/current.json"))
    manifest = json.loads(store.read(f"yelp/{pointer['path']}/manifest.json"))
    assert manifest["release_id"] == pointer["release_id"]
    for name, table in manifest["tables"].items():
        content = store.read(f"yelp/{pointer['path']}/{name}.parquet")
        assert xxhash.xxh3_128_hexdigest(content) == table["checksum"]
    return fingerprint(manifest)


class Readers:
    """They read in loops. Only a lost connection is excused, and only during an outage."""

    def __init__(self, *reads):
        self.reads, self.seen = reads, [[] for _ in reads]
        self.done, self.outage = Event(), Event()

    def loop(self, read, seen):
        while not self.done.wait(0.1):
            was_down = self.outage.is_set()
            try:
                found = read()
            except (OSError, psycopg.OperationalError) as error:
                if isinstance(error, FileNotFoundError) or not (was_down or self.outage.is_set()):
                    raise
            else:
                seen += [found] if [found] != seen[-1:] else []

    @contextmanager
    def running(self):
        with ThreadPoolExecutor(len(self.reads)) as pool:
            self.loops = [
                pool.submit(self.loop, *each) for each in zip(self.reads, self.seen, strict=True)
            ]
            try:
                yield self
            finally:
                self.done.set()
        for loop in self.loops:
            loop.result()

    def wait_for(self, release):
        wanted, deadline = fingerprint(manifest_of(release)), time.monotonic() + 60
        while any(seen[-1:] != [wanted] for seen in self.seen):
            assert not any(loop.done() and not loop.result() for loop in self.loops)
            assert time.monotonic() < deadline, self.seen
            time.sleep(0.05)
        return wanted


def set_up_a_reader(database):
    """The manual's grants, and a view of the reader's own."""
    with database.connect(*LOGIN) as owner, database.connect("reader", "lists") as reader:
        owner.execute(blocks("exports.md", "sql")[0])
        owner.execute("CREATE SCHEMA own; GRANT ALL ON SCHEMA own TO reader")
        reader.execute(
            "CREATE VIEW own.releases AS SELECT DISTINCT release_id FROM yelp.recommendations"
        )


def stored_files(store):
    found = store.files.get_file_info(fs.FileSelector("lists/yelp", recursive=True))
    return [each.path.removeprefix("lists/") for each in found if each.is_file]


def copies_with(user_id, database, store):
    """The tables and files, served or not, that hold the user."""
    with database.connect(*LOGIN) as connection:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'yelp_copies'"
        search = "SELECT FROM yelp_copies.{} AS each WHERE strpos(each::text, %s) > 0 LIMIT 1"
        tables = [name for (name,) in connection.execute(query).fetchall()]
        found = [
            each for each in tables if connection.execute(search.format(each), [user_id]).rowcount
        ]
    for path in filter(lambda path: path.endswith(".parquet"), stored_files(store)):
        table = pq.read_table(f"lists/{path}", filesystem=store.files)
        if "user_id" in table.column_names and user_id in table["user_id"].to_pylist():
            found.append(path)
    return found


def assert_no_credential(folder):
    """It is in no plan, record, manifest, log or store of MLflow's."""
    for path in filter(Path.is_file, folder.rglob("*")):
        assert b"hunter2" not in path.read_bytes(), path


def test_readers_see_whole_releases_whatever_happens(first, database, store, webhook, capsys):
    first.ask("export")
    set_up_a_reader(database)
    readers = Readers(
        database_reader(database, TABLES, "READ COMMITTED"),
        database_reader(database, TABLES[::-1], "REPEATABLE READ"),
        lambda: read_store(store),
    )
    with readers.running():
        history = [readers.wait_for(first.live)]
        first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))
        history.append(readers.wait_for(first.live))
        newest = first.live.id
        first.ask("rollback")
        history.append(readers.wait_for(first.live))

        kill(first, "uploaded", "block", *first.most_listed(1))
        assert "was interrupted" in first.refuse("status")
        kill(first, "table_loaded", "export")
        assert database_reader(database, TABLES, "READ COMMITTED")() == history[-1]
        first.ask("export")
        history.append(readers.wait_for(first.live))

        readers.outage.set()
        database.stop(), store.stop()
        output = first.refuse("rollback", newest) + first.refuse("status")
        assert output.count("failed.") >= 4 and first.live.manifest.variant_of == newest
        database.start(), store.start()
        first.ask("export")
        history.append(readers.wait_for(first.live))
        readers.outage.clear()
        assert first.ask("status")["healthy"]
        assert webhook.kinds() == ["export_failed"] * 2 + ["resolved"] * 2

        user_id = first.lists()[0][0]
        assert len(copies_with(user_id, database, store)) > 4
        first.ask("forget", "--now", "--", user_id)
        history.append(readers.wait_for(first.live))
        assert not copies_with(user_id, database, store)
    assert readers.seen == [history] * 3

    assert_the_manuals_examples_work(first, database, store, capsys)
    assert not any("lookup" in path for path in stored_files(store))
    assert "hunter2" not in output + json.dumps(webhook)
    assert not any(b"hunter2" in store.read(path) for path in stored_files(store))
    assert_no_credential(first.root)


def assert_the_manuals_examples_work(scenario, database, store, capsys):
    user_id = scenario.lists()[0][0]
    with database.connect("reader", "lists") as reader:
        query = blocks("exports.md", "sql")[1].replace("USER_ID", user_id)
        assert [row[0] for row in reader.execute(query)] == list(range(1, 11))
        assert "Seq Scan on recommendations" not in str(
            reader.execute(f"EXPLAIN {query}").fetchall()
        )
    [example] = blocks("exports.md", "python")
    before, after = example.split("s3://my-bucket/yelp")
    exec(before + store.url("yelp") + after, {})
    printed = capsys.readouterr().out
    assert scenario.live.id in printed and user_id in printed


def test_the_task_of_a_dag_fails_alone_and_logs_no_password(second, database, webhook, tmp_path):
    env = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(bundled("dags") / "yelp_rollback.py"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "YELP_PIPELINE_HOME": str(second.home.root),
        "YELP_PIPELINE_EXPORT__FILES_URL": str(tmp_path / "exported"),
        "YELP_PIPELINE_EXPORT__POSTGRES_URL": database.url("nobody", "lists"),
    }
    newest, airflow = second.live.id, Path(sys.executable).with_name("airflow")
    subprocess.run([airflow, "db", "migrate"], env=env, check=True, capture_output=True)
    run = subprocess.run(
        [airflow, "dags", "test", "yelp_rollback"], env=env, capture_output=True, text=True
    )

    assert run.returncode and "password authentication failed" in run.stdout + run.stderr
    assert (
        json.loads((tmp_path / "exported/current.json").read_text())["release_id"]
        == (second.live.id)
        != newest
    )
    assert webhook.kinds() == ["export_failed"]
    assert "hunter2" not in run.stdout + run.stderr
    assert_no_credential(tmp_path)
