"""The API's answers, against the published tables and the source files."""

import re
from collections import Counter

import pytest

from tests.scenario import manifest_of
from yelp_pipeline.core import sql
from yelp_pipeline.core.files import PACKAGE
from yelp_pipeline.settings import Settings
from yelp_pipeline.web.rendering import format_number
from yelp_pipeline.web.texts import passages


def listed(release, user_id):
    query = "SELECT business_id FROM recommendations WHERE user_id = ? ORDER BY rank"
    return [each for (each,) in release.connect().execute(query, [user_id]).fetchall()]


@pytest.fixture(scope="module")
def regular(ask):
    return ask("user", id=ask("users")["users"][0]["user_id"])


def test_the_overview_gives_the_manifest_s_verdicts_and_the_trend(ask, second_release):
    overview, manifest = ask("overview"), manifest_of(second_release.live)
    live = overview["live"]
    assert overview["healthy"] and live["synthetic"]
    for model in live["models"]:
        record = manifest["models"][model["name"]]
        assert (model["version"], model["verdict"]) == (record["version"], record["verdict"])
        assert model["contest"]["over_champion"] == record["comparison"]["over_champion"]
        assert f"/runs/{record['run_id']}" in model["mlflow_url"]
    earlier, latest = live["trend"]
    assert (earlier["release_id"], latest["release_id"]) == (
        manifest["previous"],
        live["release_id"],
    )
    assert earlier["later"] == manifest["later_scores"][0]["metrics"]
    assert live["drift"]["shifts"] == manifest["drift"]["shifts"] != {}
    assert [batch["id"] for batch in live["batches"] if batch["checks"]] == [2, 1]


def test_a_kept_champion_shows_its_last_contest(client_of, marked_up, first_release):
    model = client_of(marked_up[0].settings).get("/api/overview").json()["live"]["models"][0]
    assert model["verdict"] == "kept"
    assert model["contest"]["as_of"] == manifest_of(first_release.live)["as_of"]


def test_a_user_has_the_published_list_and_their_own_history(regular, second_release):
    user_id, rows = regular["user_id"], regular["recommendations"]
    assert [row["business_id"] for row in rows] == listed(second_release.live, user_id)
    written = Counter(
        (row["business_id"], row["stars"], row["date"][:10])
        for row in second_release.rows("review")
        if row["user_id"] == user_id
    )
    reviews = [each for each in regular["history"] if each["stars"]]
    assert (
        Counter((each["business_id"], each["stars"], each["date"]) for each in reviews) == written
    )


def test_contributions_add_up_to_the_score(regular):
    personal = [row for row in regular["recommendations"] if row["source"] == "personal"]
    totals = [sum(row["contributions"].values()) for row in personal]
    assert personal and totals == pytest.approx([row["score"] for row in personal], abs=1e-3)


def test_changes_are_against_the_previous_release(regular, first_release):
    before = listed(first_release.live, regular["user_id"])
    rows = regular["recommendations"] + regular["changes"]["dropped"]
    ranks = {row["previous_rank"]: row["business_id"] for row in rows if row["previous_rank"]}
    assert regular["changes"]["dropped"] and ranks == dict(enumerate(before, 1))


def test_users_are_found_by_the_start_of_their_id(ask, regular):
    start = regular["user_id"][:2]
    found = [each["user_id"] for each in ask("users", q=start)["users"]]
    assert regular["user_id"] in found and all(each.startswith(start) for each in found)
    assert ask("users", q="%")["users"] == []


def test_a_restaurant_has_its_own_best_reviews_and_every_review_over_time(ask, second_release):
    found = ask("restaurant", id=ask("restaurants")["restaurants"][0]["business_id"])
    written = {
        row["review_id"]: row["text"]
        for row in second_release.rows("review")
        if row["business_id"] == found["business_id"]
    }
    best = found["best_reviews"]
    assert len(best) == 5 and all(written[each["review_id"]] == each["text"] for each in best)
    query = "SELECT max(quality) FROM review_scores WHERE business_id = ?"
    [(top,)] = second_release.live.connect().execute(query, [found["business_id"]]).fetchall()
    assert best[0]["quality"] == top
    assert sum(period["reviews"] for period in found["over_time"]) == len(written)
    assert found["topics"] and found["similar"] and found["cluster"]["restaurants"] >= 1


@pytest.mark.parametrize(("words", "count"), [("CAFE <b>grill", 1), ("$1$ soup", 1), ("%", 0)])
def test_restaurants_are_found_by_plain_words(client_of, marked_up, words, count):
    answer = client_of(marked_up[0].settings).get("/api/restaurants", params={"q": words})
    assert len(answer.json()["restaurants"]) == count


def test_search_ignores_punctuation_and_the_spelling_of_and():
    wanted = {
        "olive and ivy": "Olive & Ivy",
        "salt & straw": "Salt and Straw",
        "st. francis": "St Francis",
        "saint mary's": "St. Marys",
        "chickfila": "The Chick-fil-A",
        "Cibo, Phoenix": "Cibo",
        "pho": "Pho 43",
    }
    connection = sql.connect().execute("ATTACH ':memory:' AS published")
    connection.execute(
        """CREATE TABLE published.restaurants AS SELECT name AS business_id, name, '' AS address,
            if(name = 'Cibo', 'Phoenix', 'Mesa') AS city, 'AZ' AS state, ['Bars'] AS categories,
            true AS is_open, 1 AS review_count, 4 AS stars FROM unnest(?) AS given(name)""",
        [[*wanted.values(), "Top Hotel"]],
    )
    macros = (PACKAGE / "web/restaurants.sql").read_text()
    connection.execute(macros.partition("-- A cluster")[0])
    for words, name in wanted.items():
        found = connection.execute("SELECT name FROM restaurants_matching(?, 9, 0)", [words])
        assert found.fetchall() == [(name,), *[("Cibo",)] * (words == "pho")], words


def test_pages_of_a_search_have_every_match_once(ask):
    first = ask("restaurants", q="restaurants")
    pages = range(1, first["total"] // 20 + 2)
    found = [
        row for n in pages for row in ask("restaurants", q="restaurants", page=n)["restaurants"]
    ]
    assert len({row["business_id"] for row in found}) == len(found) == first["total"] > 20


def test_deciding_words_keep_their_negation_and_are_not_punctuation(ask):
    deciding = ask("sentiment", text="We won't be back. . . .")["deciding"]
    assert {each["text"] for each in deciding} - {"we"} == {"won't be back"}


def test_a_number_that_rounds_to_zero_has_no_minus():
    assert [format_number(-1e-6, style) for style in ("+.4f", ".3f")] == ["+0.0000", "0.000"]


def test_a_review_is_read_and_finds_itself(ask, second_release):
    places = {each["business_id"] for each in ask("restaurants")["restaurants"]}
    reviews = [row for row in second_release.rows("review") if row["business_id"] in places]
    worst, best = (
        max((row["text"] for row in reviews if row["stars"] == stars), key=len) for stars in (1, 5)
    )
    low, high = ask("sentiment", text=worst), ask("sentiment", text=best)
    assert low["positive_probability"] < 0.5 < high["positive_probability"]
    assert "".join(each["text"] for each in high["passages"]) == best
    assert any(each["weight"] > 0 for each in high["passages"])
    assert ask("similar-reviews", text=best)["reviews"][0]["text"] == best


def test_passages_mark_whole_words_however_they_are_spelled():
    deciding = [("not good", -2.0), ("good", 1.0), ("cafe", 0.5), ("!", 0.1), ("can", 0.1)]
    marked = [
        each for each in passages("NOT  good, can't. Goodness! Good Café", deciding) if each[1]
    ]
    assert marked == [("NOT  good", -2.0), ("!", 0.1), ("Good", 1.0), ("Café", 0.5)]


@pytest.mark.parametrize(
    ("route", "query", "status"),
    [
        ("user", {"id": "' OR true --"}, 404),
        ("restaurant", {"id": "\0"}, 404),
        ("unknown/route", {}, 404),
        ("user", {}, 422),
        ("sentiment", {"text": "a" * 5001}, 422),
    ],
)
def test_a_bad_request_gets_a_cause_and_a_fix(client, route, query, status):
    response = client.get(f"/api/{route}", params=query)
    assert (response.status_code, set(response.json())) == (status, {"cause", "fix"})


def test_an_empty_home_says_what_to_do(client_of, tmp_path):
    client = client_of(Settings(home=tmp_path))
    assert client.get("/api/overview").json()["live"] is None
    assert "run --source" in client.get("/api/users").json()["fix"]
    for view in ("/", "/users", "/restaurants", "/text"):
        response = client.get(view)
        assert response.status_code == 200 and "run --source" in response.text


def test_answers_follow_a_block_and_a_rollback(client_of, second, regular):
    client = client_of(second.settings)

    def user():
        return client.get("/api/user", params={"id": regular["user_id"]}).json()

    top = user()["recommendations"][0]["business_id"]
    second.ask("block", "--", top)
    dropped = user()["changes"]["dropped"]
    assert [(each["business_id"], each["why"]) for each in dropped] == [(top, "blocked")]
    assert client.get("/api/restaurant", params={"id": top}).json()["blocked"]
    [found] = client.get("/api/restaurants", params={"q": top}).json()["restaurants"]
    [named] = client.get("/api/overview").json()["live"]["blocked_restaurants"]
    assert found["blocked"] and named["name"] == found["name"]

    before = second.live.id
    second.ask("rollback")
    assert user()["release_id"] == second.live.id != before
    assert "yelp-pipeline resume" in client.get("/").text


def test_the_manual_lists_every_route(ask):
    manual = (PACKAGE.parent / "docs/web.md").read_text()
    assert set(re.findall(r"(?m)^\| `(/api/[a-z-]+)", manual)) == set(ask("openapi.json")["paths"])
