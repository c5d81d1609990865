"""A restaurant's dishes, aspects, cluster name and neighbours, from tables with known rows."""

import html
import json
import re

import duckdb
import pytest

from tests.markup import REVIEW
from yelp_pipeline.release.reader import DATABASE, MANIFEST
from yelp_pipeline.web.report import write_report

KNOWN_ROWS = f"""
    CREATE OR REPLACE TABLE restaurant_dishes AS
    SELECT business_id, known.* FROM restaurants,
        (VALUES (1, 'plum <u>tart</u>', 12), (2, 'leek soup', 3)) AS known(rank, dish, praised_by)
    ORDER BY business_id, rank;
    CREATE OR REPLACE TABLE restaurant_aspects AS
    SELECT business_id, known.* FROM restaurants,
        (VALUES ('food', 0.75, 9, '{REVIEW}', 'quoted-review'), ('wait', 0.25, 4, NULL, NULL))
        AS known(aspect, score, mentions, quote, review_id)
    ORDER BY business_id, aspect"""
OLD_LAYOUT = """
    DROP TABLE IF EXISTS restaurant_dishes;
    DROP TABLE IF EXISTS restaurant_aspects;
    ALTER TABLE restaurants DROP cluster_name;
    DELETE FROM similar_restaurants WHERE kind = 'visitors'"""


def alter_release(scenario, statements):
    """Change the live release's database, and list its tables in the manifest."""
    folder = scenario.live.folder
    with duckdb.connect(folder / DATABASE) as connection:
        tables = connection.execute(statements).execute("SHOW TABLES").fetchall()
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["tables"] = {name: manifest["tables"]["restaurants"] for (name,) in tables}
    (folder / MANIFEST).write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def busiest(ask):
    return {"id": ask("restaurants")["restaurants"][0]["business_id"]}


@pytest.fixture(scope="module")
def known(second_release, tmp_path_factory):
    scenario = second_release.copy(tmp_path_factory.mktemp("opinions"))
    alter_release(scenario, KNOWN_ROWS)
    return scenario


def test_the_api_gives_the_published_dishes_and_aspects(client_of, known, busiest):
    found = client_of(known.settings).get("/api/restaurant", params=busiest).json()
    assert [tuple(row.values()) for row in found["dishes"] + found["aspects"]] == [
        ("plum <u>tart</u>", 12),
        ("leek soup", 3),
        ("food", 0.75, 9, REVIEW, "quoted-review"),
        ("wait", 0.25, 4, None, None),
    ]


def test_the_page_and_the_report_show_them_as_text(client_of, known, busiest, tmp_path):
    write_report(known.live, known.settings, tmp_path / "report.html")
    page = client_of(known.settings).get("/restaurant", params=busiest).text
    for shown in page, (tmp_path / "report.html").read_text():
        text = " ".join(html.unescape(re.sub("<[^>]*>", " ", shown)).split())
        assert "Plum <u>tart</u> praised by 12 Leek soup praised by 3" in text
        assert f"Food 9 mentions 75% {REVIEW} Wait 4 mentions 25%" in text
        assert not re.search("<u>|<script>|<i>wow", shown)


@pytest.mark.parametrize("route", ["/restaurant", "/api/restaurant"])
def test_a_viewer_gets_the_scores_without_the_quotes(client_of, known, busiest, route):
    shown = client_of(known.settings, lambda: False).get(route, params=busiest).text
    assert "zanzibar" not in shown and "quoted-review" not in shown
    assert "eek soup" in shown and ("75%" in shown or '"score":0.75' in shown)


def test_the_page_names_the_cluster_and_who_liked_both(client, ask, second_release, busiest):
    query = "SELECT cluster_name FROM restaurants WHERE business_id = $id"
    [(name,)] = second_release.live.connect().execute(query, busiest).fetchall()
    found, page = ask("restaurant", **busiest), client.get("/restaurant", params=busiest).text
    assert found["cluster"]["name"] == name and f"<bdi>{name}</bdi>" in html.unescape(page)
    counts = [row["common_reviewers"] for row in found["similar"] if row["kind"] == "visitors"]
    assert counts and list(map(int, re.findall(r"(\d+) liked both", page))) == counts


def test_a_release_without_the_newer_tables_has_a_tidy_page(client_of, second, busiest):
    alter_release(second, OLD_LAYOUT)
    client = client_of(second.settings)
    found = client.get("/api/restaurant", params=busiest).json()
    assert (found["dishes"], found["aspects"], found["cluster"]["name"]) == ([], [], None)
    page = client.get("/restaurant", params=busiest).text
    assert f"<h2>Cluster {found['cluster']['id']}</h2>" in page and "What to order" not in page
