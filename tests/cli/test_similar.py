import json

import pytest
from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.release.reader import Release


@pytest.fixture
def ask(published_home):
    home = ["--home", str(published_home.home)]
    return lambda *words: CliRunner().invoke(app, ["similar", *words, *home])


def test_a_restaurants_neighbours_are_the_published_ones(published_home, ask):
    connection = Release.live(published_home.paths).connect()
    rows = connection.sql("""
        SELECT business_id, kind, similar_business_id FROM similar_restaurants
        WHERE rank <= 2 QUALIFY count(*) OVER (PARTITION BY business_id) = 6
        ORDER BY business_id, kind, rank LIMIT 6""").fetchall()
    found = json.loads(ask("restaurant", rows[0][0], "--top", "2", "--json").stdout)
    assert [(rows[0][0], row["kind"], row["business_id"]) for row in found] == rows
    assert found[0]["name"] in ask("restaurant", rows[0][0]).stdout


@pytest.mark.parametrize("business_id", ["--not-an-option", "-4Ab", "x' OR '1'='1"])
def test_an_unknown_restaurant_is_named(ask, business_id):
    result = ask("restaurant", business_id)
    assert result.exit_code == 1
    assert f"has no restaurant {business_id!r}" in result.stderr


def test_a_review_finds_itself_first(published_home, ask):
    snapshot = Release.live(published_home.paths).inputs(published_home).snapshot
    query = "SELECT review_id, text FROM texts JOIN reviews USING (review) WHERE in_scope"
    review_id, text = max(snapshot.connect().sql(query).fetchall(), key=lambda row: len(row[1]))
    found = json.loads(ask("review", text, "--json").stdout)
    assert len(found) == 5
    assert (found[0]["review_id"], found[0]["similarity"]) == (review_id, pytest.approx(1))
    assert "1.000" in ask("review", text).stdout
    assert "No review in scope shares a word" in ask("review", "zzzzqq").stdout
