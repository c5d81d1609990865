import json

import pytest
import typer
from typer.testing import CliRunner

from yelp_pipeline.cli import generate as cli
from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.geo import to_space
from yelp_pipeline.core.resources import limits
from yelp_pipeline.demo import generator, visits
from yelp_pipeline.demo.generator import TABLES, generate
from yelp_pipeline.demo.size import OFFICIAL_REVIEWS, DatasetSize
from yelp_pipeline.snapshot.metros import group_points


def opened(folder):
    connection = sql.connect()
    for table in TABLES:
        path = sql.exact_path(folder / f"yelp_academic_dataset_{table}.json")
        connection.execute(f'CREATE TABLE "{table}" AS FROM read_json({path})')
    return connection


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(folder, 20_000)
    connection = opened(folder)
    return lambda query: connection.sql(query).fetchall()[0][0]


def test_the_official_size_has_the_official_counts():
    size = DatasetSize.for_reviews(OFFICIAL_REVIEWS)
    assert (size.users, size.tips, size.metros) == (1_987_897, 908_915, 11)
    assert size.restaurants + size.other_businesses == 150_346


@pytest.mark.parametrize("table", TABLES)
def test_every_row_is_marked(one, table):
    assert one(f'SELECT count(*) > 0 AND count(*) = count_if(synthetic) FROM "{table}"')


def test_the_tables_join_and_their_totals_agree(one):
    assert one("SELECT count(DISTINCT review_id) FROM review") == 20_000
    joined = 'review JOIN business USING (business_id) JOIN "user" USING (user_id)'
    assert one(f"SELECT count(*) FROM {joined} WHERE yelping_since <= date") == 20_000
    assert one("SELECT sum(review_count) FROM business") == 20_000
    assert one('SELECT sum(useful) FROM "user"') == one("SELECT sum(useful) FROM review")


def test_the_shape_is_that_of_the_real_data(one):
    joined = "review JOIN business USING (business_id)"
    dining = one(f"SELECT avg((categories LIKE '%Restaurants')::INT) FROM {joined}")
    assert dining == pytest.approx(2 / 3, abs=0.03)
    assert one('SELECT max(review_count) / median(review_count) FROM "user"') > 30
    assert one("SELECT avg(is_open) FROM business") == pytest.approx(0.8, abs=0.05)
    assert one("SELECT count(*) - count(DISTINCT name) FROM business") > 50
    assert one("SELECT count(*) FROM \"user\" WHERE elite LIKE '%20,20%'") > 0
    assert one("SELECT avg(strlen(text)) FROM review") == pytest.approx(560, rel=0.1)


def test_text_and_votes_follow_the_visit(one):
    assert one("SELECT avg(stars) FROM review WHERE text LIKE '%terrible%'") < 2.7
    assert one("SELECT avg(stars) FROM review WHERE text LIKE '%be back!%'") > 4
    assert one("SELECT corr(useful, strlen(text)) FROM review") > 0.25
    assert one("""SELECT bool_and(categories LIKE 'Japanese%') FROM review
        JOIN business USING (business_id) WHERE text LIKE '%sashimi%'""")


def test_friendship_is_mutual(one):
    pairs = "SELECT user_id, unnest(string_split(friends, ', ')) AS friend FROM \"user\""
    assert one(f"""WITH known AS (FROM ({pairs}) WHERE friend IN (SELECT user_id FROM "user"))
        SELECT count(*) > 1000
            AND bool_and((friend, user_id) IN (SELECT (user_id, friend) FROM known))
        FROM known""")


@pytest.mark.parametrize("metros", [1, 3, 60])
def test_metros_lie_apart(tmp_path, metros):
    generate(tmp_path, 2_000, metros=metros)
    places = opened(tmp_path).sql("SELECT latitude, longitude FROM business").fetchnumpy()
    points = to_space(places["latitude"], places["longitude"])
    assert len(set(group_points(points, places["latitude"] > 0))) == metros


def test_only_the_seed_changes_the_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(generator, "CHUNK_SIZE", 400)
    monkeypatch.setattr(visits, "CHUNK_SIZE", 400)

    def content(seed, threads):
        monkeypatch.setattr(limits, "threads", threads)
        return [path.read_bytes() for path in generate(tmp_path, 1_000, seed)]

    assert content(0, threads=1) == content(0, threads=3) != content(1, threads=1)


@pytest.mark.parametrize("mine", ["", '{"user_id":"a"}\n', '{"synthetic":true}\n{"user_id":"a"}\n'])
def test_a_file_that_it_did_not_write_is_left_alone(tmp_path, mine):
    path = tmp_path / "yelp_academic_dataset_user.json"
    path.write_text(mine)
    with pytest.raises(PipelineError, match="not generated data"):
        generate(tmp_path, 500)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], mine)


@pytest.mark.parametrize(("reviews", "metros"), [(0, None), (-5, None), (2_000, 0), (2_000, 400)])
def test_an_impossible_size_is_refused(tmp_path, reviews, metros):
    with pytest.raises(PipelineError, match="Ask for"):
        generate(tmp_path, reviews, metros=metros)


def test_the_command_reports_its_files(tmp_path):
    options = ["--out", tmp_path / "it's [here]", "--reviews", 300, "--home", tmp_path, "--json"]
    app = typer.Typer()
    app.command()(cli.generate)
    result = CliRunner().invoke(app, list(map(str, options)))
    assert json.loads(result.stdout)["files"][1]["rows"] == 300
