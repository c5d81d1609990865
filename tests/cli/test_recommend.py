import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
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


def test_an_unknown_user_with_a_place_is_a_visitor(ask, query):
    [row] = query("FROM restaurants WHERE metro = 1 AND latitude IS NOT NULL LIMIT 1")
    for place in ("--near", f"{row['latitude']},{row['longitude']}"), ("--city", row["city"]):
        rows = json.loads(ask(*place, "--json").stdout)["recommendations"]
        assert [each["metro_name"] for each in rows] == [row["metro_name"]] * 10
        shown = ask("-new", *place).stdout
        assert "does not know the user '-new'" in shown and rows[0]["name"] in shown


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
        (["--like", "anything"], "restaurant with the id 'anything'"),
    ],
)
def test_a_failure_gives_its_cause(ask, words, message):
    result = ask(*words)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr


def test_a_published_list_imports_nothing_heavy(published_home, user_id):
    program = """
import sys
from yelp_pipeline.cli import app
app(sys.argv[1:], standalone_mode=False)
sys.exit(", ".join({"numpy", "pandas", "pyarrow"} & set(sys.modules)) or None)"""
    words = ["recommend", user_id, "--top", "9", "--home", published_home.home]
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("variables", "shown"),
    [
        ({"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, "café"),
        ({"PYTHONIOENCODING": "ascii"}, "caf\\xe9"),
    ],
)
def test_accents_work_in_any_locale(published_home, user_id, tmp_path, variables, shown):
    release = shutil.copytree(published_home.paths.current, tmp_path / "é/published/releases/one")
    (tmp_path / "é/published/current").symlink_to("releases/one")
    with duckdb.connect(release / "recommendations.duckdb") as database:
        database.execute("UPDATE restaurants SET name = 'café'")
    command = [Path(sys.executable).with_name("yelp-pipeline"), "recommend", "--home", "é", user_id]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
    assert output.decode().count(shown) >= 10
