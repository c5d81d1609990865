import shutil
import time

import pytest
from fastapi.testclient import TestClient

from tests.scenario import write_tables
from yelp_pipeline.client import LiveRelease
from yelp_pipeline.core.home import Home
from yelp_pipeline.service.app import create_app
from yelp_pipeline.service.schemas import Recommendation, Recommendations


def client_of(home):
    return TestClient(create_app(home, "secret"), headers={"Authorization": "Bearer secret"})


@pytest.fixture(scope="module")
def client(first_release):
    with client_of(first_release.home) as client:
        wait_for(lambda: client.get("/health").json().get("warm"))
        yield client


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_command_the_client_and_the_service_give_one_answer(client, first_release):
    user, _, liked, *_ = first_release.lists()[0]
    filters = {"top": 12, "max_price": 3, "open_at": "Fri 13:00", "category": "restaurants"}
    with LiveRelease(first_release.home.root) as live:
        for user_id, options in (user, {}), (user, filters), ("new", {"like": liked}):
            words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            answer = first_release.ask("recommend", *words, "--", user_id)
            served = client.get("/recommendations", params={"user_id": user_id} | options).json()
            assert served == answer == live.recommend(user_id, **options)
            assert answer["visitor"] == (user_id == "new")
            assert list(answer) == list(Recommendations.model_fields)
            assert list(answer["recommendations"][0]) == list(Recommendation.model_fields)
            Recommendations.model_validate(answer)


@pytest.mark.parametrize("header", [b"", b"Bearer wrong", b"Basic secret", "Bearer é".encode()])
def test_only_the_health_and_the_schema_need_no_token(client, header):
    refused = client.get("/recommendations?top=0", headers={"Authorization": header})
    assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/health", headers={"Authorization": header}).status_code == 200
    schema = client.get("/openapi.json", headers={"Authorization": header}).json()
    route = schema["paths"]["/recommendations"]["get"]
    assert route["security"] and "open_at" in [each["name"] for each in route["parameters"]]


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("user_id=nobody", 404, "does not know the user 'nobody'"),
        ("", 422, "needs a place"),
        ("top=101", 422, "`top`: Input should be less than or equal to 100"),
        ("top=1&top=2", 422, "`top`"),
        ("cls=1", 422, "`cls`: Extra inputs"),
        ("near=1,2,3", 422, "not a position"),
        ("max_price=5", 422, "`max_price`"),
        ("within_km=inf", 422, "`within_km`"),
        ("open_at=tonight", 422, "not a local time"),
        ("city=%00%ff", 422, "No restaurant is in a city"),
        (f"user_id={'x' * 201}", 422, "at most 200 characters"),
        ("&".join(["like=x"] * 51), 422, "at most 50 items"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause(client, query, status, cause):
    response = client.get(f"/recommendations?{query}")
    assert response.status_code == status
    assert cause in response.json()["cause"] and response.json()["fix"]


def test_it_starts_before_the_first_release_and_outlasts_a_damaged_one(first_release, tmp_path):
    home, user = Home(tmp_path), {"user_id": first_release.lists()[0][0]}
    with client_of(home) as client:
        empty = client.get("/recommendations", params=user)
        assert empty.status_code == client.get("/health").status_code == 503
        assert "Nothing is published" in empty.json()["cause"]

        shutil.copytree(first_release.live.folder, home.releases / "good")
        home.current.symlink_to("releases/good")
        assert client.get("/health").json()["release_id"] == first_release.live.id

        home.current.unlink()
        home.current.symlink_to("releases/missing")
        assert client.get("/recommendations", params=user).status_code == 200
        assert client.get("/health").status_code == 503

        shutil.copytree(first_release.live.folder, home.published / "without-models")
        shutil.rmtree(home.published / "without-models/lookup/gate_rating")
        (home.published / "without-models").rename(home.releases / "missing")
        assert client.get("/recommendations", params=user | {"top": 11}).status_code == 503
        assert client.get("/recommendations", params=user).status_code == 200
        wait_for(lambda: client.get("/health").status_code == 503)


def test_the_next_answer_honours_what_was_excluded(first):
    review = (
        "SELECT user_id, review_id, name FROM review_scores JOIN restaurants USING (business_id)"
    )
    [(user, review_id, cited)] = (
        first.live.connect()
        .execute(f"""
        SELECT user_id, min(review_id), name FROM ({review}) JOIN recommendations USING (user_id)
        WHERE contains(reason, 'like ' || name || ',') AND rank > 2
        GROUP BY ALL HAVING count(DISTINCT review_id) = 1 ORDER BY ALL LIMIT 1""")
        .fetchall()
    )
    (_, _, dismissed, *_), (_, _, deleted, *_), *_ = (r for r in first.lists() if r[0] == user)
    rows = {
        "dismissal": [{"user_id": user, "business_id": dismissed, "dismissed": True}],
        "business": [{"business_id": deleted, "deleted": True}],
        "review": [{"review_id": review_id, "deleted": True}],
    }
    marked = {name: [row | {"synthetic": True}] for name, [row] in rows.items()}

    with client_of(first.home) as client:

        def texts():
            options = {}, {"top": 100}, {"exclude": "none", "top": 100}
            return [
                client.get("/recommendations", params={"user_id": user} | each).text
                for each in options
            ]

        gone = dismissed, deleted, f"like {cited},"
        assert all(each in text for each in gone for text in texts())
        first.ask("ingest", "--source", write_tables(first.root / "removals", marked))
        assert all(first.live.id in text for text in texts())
        assert not any(each in text for each in gone for text in texts())
        assert client.get("/recommendations", params={"like": deleted}).status_code == 422

        first.ask("forget", "--", user)
        assert all("does not know the user" in text for text in texts())
