"""The pages and the report as HTML, and the guards round every route."""

import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from fastapi import HTTPException

from tests.markup import BUSINESS_ID, NAME, REVIEW
from tests.scenario import Scenario, write_tables
from yelp_pipeline.release.reader import REPORT
from yelp_pipeline.web import api, pages
from yelp_pipeline.web.metro_map import PIN_SIZE, place_pins
from yelp_pipeline.web.report import write_report

ROUTES = [route.path for router in (api.router, pages.router) for route in router.routes]


def links(page):
    found = map(html.unescape, re.findall(r'<a href="([^"]*)"', page))
    return {each for each in found if not each.startswith(("http", "../"))}


def test_every_link_of_every_view_leads_to_a_page(client):
    views = ("/", "/users", "/restaurants", "/text", "/reference")
    found = {link for view in views for link in links(client.get(view).text)}
    # Each sample is another kind of user, while one restaurant is much like the next.
    found -= set(sorted(each for each in found if each.startswith("restaurant?"))[2:])
    assert {"user", "restaurant", "report", "audit-docs", "data-docs"} <= {
        each.partition("?")[0] for each in found
    }
    for link in found:
        response = client.get(link)
        assert response.status_code == 200, link
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "Synthetic data" in response.text or link.startswith(("audit", "data", "ref", "api"))


def test_markup_stays_text(client_of, marked_up):
    scenario, author = marked_up
    client = client_of(scenario.settings)
    for view, query, texts in [
        ("restaurant", {"id": BUSINESS_ID}, [NAME, REVIEW, BUSINESS_ID]),
        ("restaurants", {"q": NAME}, [NAME]),
        ("user", {"id": author}, [NAME]),
        ("user", {"id": "<b>Grill"}, ["<b>Grill"]),
        ("users", {"q": NAME}, [NAME]),
        ("text", {"text": REVIEW}, [NAME, REVIEW]),
    ]:
        page = client.get(view, params=query).text
        assert all(text in html.unescape(page) for text in texts), view
        assert not re.search("<img|<b>Grill|<u>|<script>|<i>wow", page), view


def test_a_whole_id_leads_straight_to_its_user(client, ask):
    user_id = ask("users")["users"][0]["user_id"]
    response = client.get("/users", params={"q": f" {user_id} "})
    assert response.headers["Location"] == f"user?id={user_id}"


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_needs_the_login(client_of, second_release, route):
    def nobody():
        raise HTTPException(401)

    client = client_of(second_release.settings, nobody)
    assert client.get(route, headers={"Accept": "*/*"}).status_code == 401
    browser = client.get(route)
    assert browser.status_code == 401 or "/auth/login?next=" in browser.headers["Location"]


@pytest.mark.parametrize("route", ["/docs", "/redoc", "/openapi.json"])
def test_fastapi_s_open_routes_are_off(client, route):
    assert client.get(route).status_code == 404


def test_a_text_that_is_too_long_stays_in_its_form(client):
    fits, long = "Good\r\n" * 999, "Good " * 1001
    assert client.get("/api/sentiment", params={"text": fits}).status_code == 200
    response = client.get("/text", params={"text": long})
    assert response.status_code == 422
    assert f"{long}</textarea>" in response.text and "5,005 characters" in response.text


def test_an_unknown_page_links_back_to_the_views(client):
    response = client.get("/no/such/page")
    assert response.status_code == 404 and "../../users" in response.text
    assert "no route" in client.post("/api/user").json()["cause"]


def test_only_kept_reports_are_served(client_of, second):
    client, outside = client_of(second.settings), second.root / "outside"
    (outside / "audit").mkdir(parents=True)
    for name in (REPORT, "index.html", "audit/index.html"):
        (outside / name).write_text("not for the page")
    for route, name in [("report", "release"), ("audit-docs", "release"), ("data-docs", "batch")]:
        for value in (str(outside), "../../../outside", "1/../../../outside", "", "99"):
            assert client.get(route, params={name: value}).status_code in (404, 422)


def test_a_damaged_release_is_named_without_a_traceback(client_of, second):
    (second.live.folder / "recommendations.duckdb").write_text("damaged")
    response = client_of(second.settings).get("/users")
    assert response.status_code == 500 and "<code>yelp-pipeline run</code>" in response.text


def test_the_report_stands_alone(second_release):
    report = (second_release.live.folder / REPORT).read_text()
    for part in ("Synthetic data", "Data checks", "Over releases", "Recommended", "Best reviews"):
        assert part in report
    assert report.count("<svg") >= 4
    assert not re.search(r"<script| src=|@import|url\((?!#)", report)
    assert all(link.startswith("#") for link in links(report))


def test_the_report_of_a_block_needs_no_model(second, tmp_path):
    for name in ("recommender", "sentiment"):
        shutil.rmtree(second.live.lookup(f"gate_{name}") / "model")
    variant = second.live
    variant.manifest.variant_of = variant.manifest.previous
    write_report(variant, second.settings, tmp_path / REPORT)
    assert "Data checks" in (tmp_path / REPORT).read_text()


def test_a_source_without_text_or_coordinates_has_every_view(client_of, small_source, tmp_path):
    scenario = Scenario(small_source, tmp_path)
    kept = {
        "business": ("business_id", "city", "state", "categories", "synthetic"),
        "review": ("review_id", "user_id", "business_id", "stars", "date", "synthetic"),
    }
    tables = {
        table: [{name: row[name] for name in names} for row in scenario.rows(table)]
        for table, names in kept.items()
    }
    scenario.ask("run", "--source", write_tables(tmp_path / "bare", tables))
    report = (scenario.live.folder / REPORT).read_text()
    assert "There is no plot" in report and "None of its reviews has a text" in report
    assert "What to order" not in report and "What reviewers say" not in report
    page = client_of(scenario.settings).get("/text", params={"text": "Lovely"}).text
    assert "knows none of these words" in page and "No review shares a word" in page


def test_pins_at_one_address_do_not_hide_each_other():
    pins = place_pins(np.full(10, 100 + 100j), np.empty(0))
    assert np.abs(pins[:, None] - pins)[np.triu_indices(10, 1)].min() >= PIN_SIZE


def test_the_plugin_s_part_imports_no_library():
    script = "import sys, yelp_pipeline.web.mount; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"fastapi", "duckdb", "numpy", "matplotlib", "jinja2"} & set(loaded)
