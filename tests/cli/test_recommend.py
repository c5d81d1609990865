import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.core import sql
from yelp_pipeline.release.reader import Release


@pytest.fixture(scope="module")
def query(published_home):
    connection = Release.live(published_home.paths).connect()
    return lambda text, *values: sql.records(connection, text, values)


@pytest.fixture(scope="module")
def user_id(query):
    return query("SELECT min(user_id) AS id FROM recommendations WHERE source = 'personal'")[0][
        "id"
    ]


@pytest.fixture
def ask(published_home):
    home = ["--home", str(published_home.home)]
    return lambda *words: CliRunner().invoke(app, ["recommend", *words, *home])


def test_a_user_gets_the_published_list(ask, query, user_id):
    published = query(
        "SELECT * EXCLUDE (user_id, release_id) FROM recommendations WHERE user_id = ?", user_id
    )
    result = json.loads(ask(user_id, "--json").stdout)
    assert [
        {name: row[name] for name in published[0]} for row in result["recommendations"]
    ] == published
    assert (len(published), result["synthetic"]) == (10, True)
    shown = ask(user_id).stdout
    assert published[0]["reason"] in shown
    assert "from synthetic data" in shown


def test_a_visitor_gets_the_top_of_the_popular_list(ask, query):
    top = query(
        """FROM popular_restaurants JOIN restaurants USING (business_id, metro)
        WHERE metro = 0 AND rank <= 10 ORDER BY rank"""
    )
    placed = next(row for row in top if row["latitude"] is not None)
    for place in (
        ("--near", f"{placed['latitude']},{placed['longitude']}"),
        ("--city", placed["city"]),
    ):
        rows = json.loads(ask(*place, "--json").stdout)["recommendations"]
        assert [row["business_id"] for row in rows] == [row["business_id"] for row in top]


def test_a_filter_that_nothing_passes_says_so(ask, query):
    [row] = query("FROM restaurants WHERE latitude IS NOT NULL LIMIT 1")
    result = ask("--near", f"{row['latitude'] + 0.3},{row['longitude']}", "--within-km", "0.001")
    assert (result.exit_code, result.stdout.splitlines()[0]) == (0, "No open restaurant fits.")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-starts-with-a-dash"], "does not know the user '-starts-with-a-dash'"),
        (["--two-dashes"], "does not know the user '--two-dashes'"),
        ([], "needs a place"),
        (["--near", "here"], "not a position"),
        (["--near", "nan,0"], "not a position"),
        (["--like", "anything"], "needs a user"),
    ],
)
def test_a_failure_gives_its_cause(ask, words, message):
    result = ask(*words)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_it_imports_nothing_heavy(published_home, user_id):
    program = """
import sys
from yelp_pipeline.cli import app
app(sys.argv[1:], standalone_mode=False)
sys.exit(", ".join({"numpy", "pandas", "pyarrow"} & set(sys.modules)) or None)"""
    words = ["recommend", user_id, "--within-km", "9", "--home", published_home.home]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
