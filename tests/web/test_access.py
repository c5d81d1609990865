"""What a Viewer, who is logged in but may not see users' data, gets from each route."""

import json

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from yelp_pipeline.core.errors import AuditFailed
from yelp_pipeline.monitoring.alerts import record_failure
from yelp_pipeline.settings import Settings
from yelp_pipeline.web import api, pages
from yelp_pipeline.web.app import create_app

ROUTES = {route.path for router in (api.router, pages.router) for route in router.routes}
OPEN = {"/", "/restaurants", "/restaurant", "/text", "/reference", "/page.js", "/api/openapi.json"}
OPEN |= {"/api/overview", "/api/restaurants", "/api/restaurant", "/api/sentiment"}


@pytest.fixture(scope="module")
def viewer(client_of, second_release):
    return client_of(second_release.settings, lambda: False)


@pytest.mark.parametrize("route", sorted(ROUTES - OPEN))
def test_a_viewer_is_told_why_a_route_is_closed(viewer, route):
    for accept in "text/html", "application/json":
        response = viewer.get(route, headers={"Accept": accept})
        assert response.status_code == 403
        assert "your Airflow role" in response.text and "role User" in response.text


@pytest.mark.parametrize("route", sorted(OPEN))
def test_an_open_route_shows_a_viewer_no_user_and_no_review(viewer, ask, second_release, route):
    business_id = ask("restaurants")["restaurants"][0]["business_id"]
    reviews = ask("restaurant", id=business_id)["best_reviews"]
    text = f"Indeed. {reviews[0]['text'].upper()}"
    reviews += ask("similar-reviews", text=text)["reviews"]
    response = viewer.get(route, params={"id": business_id, "text": text})
    assert response.status_code == 200
    private = [user["user_id"] for user in second_release.rows("user")]
    private += [part for each in reviews for part in (each["review_id"], each["text"][:30])]
    assert [each for each in private if each in response.text] == []
    assert ("need a role above Viewer" in response.text) == (route in ("/restaurant", "/text"))


def test_a_viewer_sees_no_row_that_failed_a_check(client_of, second):
    path = second.home.validation / "batch-1/checks.json"
    failed = {"passed": False, "samples": [{"user_id": "in-a-sample"}]}
    path.write_text(json.dumps([check | failed for check in json.loads(path.read_text())]))
    record_failure(second.settings, "audit", AuditFailed("{'user_id': 'in-a-message'}", "Look."))

    everything = client_of(second.settings).get("/api/overview").text
    assert "in-a-sample" in everything and "in-a-message" in everything
    viewer = client_of(second.settings, lambda: False)
    for route in "/", "/api/overview":
        shown = viewer.get(route).text
        assert "in-a-sample" not in shown and "in-a-message" not in shown
        assert "Something needs attention" in shown


def test_a_route_that_is_added_later_is_closed(tmp_path):
    app = create_app(Settings(home=tmp_path), lambda: False)
    app.get("/later")(lambda: "a history")
    assert TestClient(app).get("/later").status_code == 403


def test_a_viewer_has_the_same_routes_under_airflow_s_prefix(tmp_path):
    airflow = FastAPI()
    airflow.mount("/recommendations", create_app(Settings(home=tmp_path), lambda: False))
    client = TestClient(airflow)
    closed = {each for each in ROUTES if client.get(f"/recommendations{each}").status_code == 403}
    assert closed == ROUTES - OPEN
