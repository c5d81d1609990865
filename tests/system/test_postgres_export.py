"""What PostgreSQL's readers get when values, columns and owners differ from the usual ones."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.system.servers import is_installed
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import checksum
from yelp_pipeline.release.manifest import TableSummary
from yelp_pipeline.release.reader import TABLES

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(not is_installed("postgres"), reason="needs postgres"),
]


@pytest.fixture
def connection(database):
    with database.connect("pipeline", "lists") as connection:
        yield connection


def rewrite(scenario, table, query=None):
    """Give the live release another table under the same id, or with no query take it out."""
    release = scenario.live
    if query:
        with sql.connect() as duck:
            rows = duck.execute(f"CREATE TABLE new AS {query}").fetchone()[0]
            sql.write_parquet(duck, "FROM new", path := release.parquet(table))
        release.manifest.tables[table] = TableSummary(rows=rows, checksum=checksum(path))
    else:
        del release.manifest.tables[table]
    release.save_manifest()


def test_every_published_value_arrives(first, connection):
    def comparable(value):
        if isinstance(value, list):
            return list(map(comparable, value))
        return pytest.approx(value, rel=1e-6) if isinstance(value, float) else value

    first.ask("export")
    for table in TABLES:
        ours = first.live.connect().sql(f"FROM {table}").fetchall()
        theirs = connection.execute(f"TABLE yelp.{table}").fetchall()
        assert [list(row) for row in theirs] == [comparable(list(row)) for row in ours]


def test_awkward_values_arrive_as_they_are(first, connection):
    texts = ['"a", \\b\\', "\n\\.\n", "", "NULL", "{é,\r\n}", "\\u0000", "nul\0"]
    values = ", ".join(sql.literal(each).replace("\0", "' || chr(0) || '") for each in texts)
    rewrite(
        first,
        "restaurants",
        f"""SELECT text AS business_id, [text, NULL] AS list, []::TEXT[] AS empty,
            NULL::INT[] AS none, MAP {{'key': text}} AS "a "" %s map", ['-inf'::FLOAT] AS number,
            NULL::TEXT AS nothing
        FROM unnest([{values}]) AS texts(text)""",
    )
    first.ask("export")
    assert connection.execute("TABLE yelp.restaurants").fetchall() == [
        (text, [text, None], [], None, {"key": text}, [-math.inf], None)
        for text in (each.replace("\0", "") for each in texts)
    ]


def test_a_readers_view_outlasts_changes_of_columns_and_tables(first, connection):
    def export(columns):
        rewrite(first, "restaurants", f"SELECT 'b' AS business_id, {columns}")
        first.ask("export")
        return connection.execute("TABLE yelp.restaurants").fetchall()

    assert export("1 AS metro, 'o' AS owner_id") == [("b", 1, "o")]
    connection.execute("CREATE VIEW mine AS SELECT * FROM yelp.restaurants")
    connection.execute("CREATE VIEW dishes AS SELECT * FROM yelp.restaurant_dishes")
    assert export("3 AS price, 2::BIGINT AS metro") == [("b", 2, None, 3)]
    rewrite(first, "restaurant_dishes")
    assert export("'p' AS owner_id") == [("b", None, "p", None)]
    assert connection.execute("TABLE dishes").fetchall() == []

    for misfit in ("'north'", "1.5::DOUBLE"):
        rewrite(first, "restaurants", f"SELECT 'b' AS business_id, {misfit} AS metro")
        assert "Drop that view" in first.refuse("export")
        assert connection.execute("TABLE mine").fetchall() == [("b", None, "p")]
    connection.execute("DROP VIEW yelp.restaurants CASCADE")
    assert export("'north' AS metro") == [("b", "north")]


def test_an_open_transaction_delays_the_switch_and_not_other_readers(
    second, database, connection, monkeypatch
):
    def served():
        return connection.execute("SELECT release_id FROM yelp.manifest").fetchone()[0]

    def tables():
        query = "SELECT oid FROM pg_class WHERE relnamespace = 'yelp_copies'::regnamespace"
        return set(connection.execute(query))

    monkeypatch.setenv("YELP_PIPELINE_EXPORT__WAIT_SECONDS", "1")
    newest = second.ask("export")["exports"][0]["release_id"]
    with database.connect("pipeline", "lists") as slow, ThreadPoolExecutor(1) as pool:
        slow.execute("BEGIN; TABLE yelp.review_scores")
        # A switch that simply waited would keep this reader waiting behind it for good.
        connection.execute("SET lock_timeout = '900ms'")
        rollback = pool.submit(second.refuse, "rollback")
        while not rollback.done():
            assert served() == newest
            time.sleep(0.02)
        assert f"[{slow.info.backend_pid}]" in rollback.result()
    loaded = tables()
    second.ask("export")
    assert served() == second.live.id != newest and tables() < loaded

    second.ask("rollback", newest)
    loaded = tables()
    second.ask("rollback")
    assert served() != newest and tables() < loaded


def test_only_the_owner_writes_to_a_schema(first, second, database, connection, monkeypatch):
    connection.execute("CREATE SCHEMA yelp; CREATE VIEW yelp.restaurants AS SELECT 1")
    assert "already holds restaurants" in first.refuse("export", "--take-over")
    connection.execute("ALTER VIEW yelp.restaurants RENAME TO theirs")
    first.ask("export")
    assert str(first.home.root) in second.refuse("export")
    second.ask("export", "--take-over")
    assert "--take-over" in first.refuse("export")
    assert connection.execute("TABLE yelp.theirs").fetchall() == [(1,)]

    monkeypatch.setenv("YELP_PIPELINE_EXPORT__POSTGRES_SCHEMA", "select")
    first.ask("export")
    monkeypatch.setenv("YELP_PIPELINE_EXPORT__POSTGRES_URL", database.url().replace("%2F", "%zz"))
    message = first.refuse("export")
    assert "not a valid URL" in message and "hunter2" not in message
