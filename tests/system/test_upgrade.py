"""A home that the released code built keeps working with today's code.

The tests share one home and run in order: those that change it come last. They use only the command
line, the imports and files that the manual shows, and MLflow, so no renaming should touch them.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import duckdb
import httpx2
import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from tests.system import old_home
from tests.system.old_home import TEXT, ask, champions, look_ups, predictions, versions
from tests.traces import files_with
from yelp_pipeline.cli import app

pytestmark = pytest.mark.system

RELEASED = "aace6cd"
ROOT = Path(__file__).parents[2]
EXEMPT = {"demo": "It builds a home of its own.", "generate": "It reads nothing in a home."}
COVERED = set()


def covers(*commands):
    COVERED.update(commands)
    return lambda test: test


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """The home, and what the released code recorded about it."""
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"This clone lacks the commit {RELEASED}. Run `git fetch --unshallow`.")
    code, folder = tmp_path_factory.mktemp("released"), tmp_path_factory.mktemp("upgrade")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=code, check=True)
    env = os.environ | {"PYTHONPATH": str(code), "MLFLOW_DISABLE_TELEMETRY": "true"}
    subprocess.run([sys.executable, "-P", old_home.__file__, folder], env=env, cwd=code, check=True)
    record = json.loads((folder / "record.json").read_text())
    assert Path(record["code"]).is_relative_to(code)
    return SimpleNamespace(folder=folder, home=folder / "home", **record)


def assert_same(now, before, where="answer"):
    """Today's answer may have more fields than the old one, and differ in the last digits."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert_same(now[key], value, f"{where}.{key}")
    elif isinstance(before, list):
        assert len(now) == len(before), where
        for number, pair in enumerate(zip(now, before, strict=True)):
            assert_same(*pair, f"{where}[{number}]")
    elif where.endswith(".reason"):
        assert cited_like(now) == cited_like(before) and "visited" not in now, where
    else:
        expected = pytest.approx(before, abs=1e-5) if isinstance(before, float) else before
        assert now == expected, where


def cited_like(reason):
    """Look-ups and blocks word a reason anew, with no distance, and cite the same restaurant."""
    return "".join(re.findall(r"(?:similar to|; like) (.*)", reason))


def manifest(home):
    return json.loads((home / "published/current/manifest.json").read_text())


def lists(home):
    table = pd.read_parquet(home / "published/current/recommendations.parquet")
    table["reason"] = table["reason"].map(cited_like)
    return table.drop(columns="release_id").sort_values(["user_id", "rank"], ignore_index=True)


def is_served(home, business_id):
    return business_id in set(lists(home)["business_id"])


def command_names(group):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from (f"{name} {inner}" for inner in command_names(command))
        else:
            yield name


def test_every_command_is_covered_or_exempt():
    assert set(command_names(get_command(app))) == COVERED | set(EXEMPT)


@covers("status", "diff")
def test_status_and_diff_know_the_old_releases(old):
    status = ask(old.home, "status")
    assert status["healthy"] and status["blocked"] == [old.blocked]
    assert status["live"]["release_id"] == old.live["release_id"]
    assert ask(old.home, "diff")["new"] == old.live["release_id"]
    assert ask(old.home, "diff", old.first["release_id"])["lists"]["lists_changed"] > 0


@covers("recommend", "predict", "similar restaurant", "similar review")
def test_look_ups_answer_as_before(old):
    before = old.live["answers"]
    assert len(before["user"]["recommendations"]) == 10 and all(before.values())
    now = look_ups(old.home, old.review, old.city)
    assert_same_metro(now["visitor"]["recommendations"], before["visitor"]["recommendations"])
    assert now["user"] == before["user"] | {"visitor": False}
    assert_same(now, {name: before[name] for name in before.keys() - {"user", "visitor"}})


def assert_same_metro(now, before):
    """A visitor's list was the popular one, and is now ranked from their place."""
    assert [row["metro_name"] for row in now] == [row["metro_name"] for row in before]


@covers("serve")
def test_the_service_answers_and_knows_prices_but_no_hours(old):
    from fastapi.testclient import TestClient

    from yelp_pipeline.core.home import Home
    from yelp_pipeline.service.app import create_app

    user, headers = {"user_id": old.review["user_id"]}, {"Authorization": "Bearer secret"}
    with TestClient(create_app(Home(old.home), "secret"), headers=headers) as client:
        plain, priced, timed = (
            client.get("/recommendations", params=user | options).json()
            for options in ({}, {"max_price": 4}, {"open_at": "Friday 13:00"})
        )
    assert plain == old.live["answers"]["user"] | {"visitor": False}
    assert (len(priced["recommendations"]), timed["recommendations"]) == (10, [])


def test_every_stored_version_answers_as_before(old):
    expected = {f"{name}/{n}" for name in ("sentiment", "quality", "rating") for n in (1, 2)}
    # Two versions of the ranker, and one each of item_neighbours and quality_hybrid.
    expected |= {f"recommender/{n}" for n in (1, 2, 3, 4)}
    assert expected <= set(old.predictions) and all(old.predictions.values())
    now, before = predictions(old.home, old.review, old.predictions), dict(old.predictions)
    for name in "recommender/1", "recommender/4":
        assert_same_but_for_the_trees(now[name], before.pop(name))
    assert_same(now, before)


def assert_same_but_for_the_trees(now, before):
    """The released ranker added boosted trees to its scores, a small term that is now ignored."""
    now, before = pd.DataFrame(now), pd.DataFrame(before)
    for rows in now, before:
        rows["reason"] = rows["reason"].map(cited_like)
    both = now.merge(before, on=["user_id", "business_id", "source", "reason"])
    assert list(now["rank"]) == list(before["rank"]) and len(both) >= 8
    assert np.ptp(both["score_x"] - both["score_y"]) < 0.5


def release_and_model_inputs(home):
    """The first arguments of `user_list` and `feature_table`, which have no documented source."""
    from yelp_pipeline.release.reader import Release
    from yelp_pipeline.settings import Settings

    settings = Settings(home=home)
    release = Release.live(settings.paths)
    return release, release.inputs(settings)


def test_the_documented_python_calls(old):
    from yelp_pipeline.client import LiveRelease
    from yelp_pipeline.core.files import bundled
    from yelp_pipeline.quality.features import feature_table
    from yelp_pipeline.recommend.lookup import user_list, visitor_list
    from yelp_pipeline.text.tokens import tokenize

    user_id, before = old.review["user_id"], old.live["answers"]
    with LiveRelease(old.home) as live:
        assert live.id == live.manifest["release_id"] == old.live["release_id"]
        assert user_id in set(live.table("review_scores")["user_id"])
        assert [(row.rank, row.business_id, row.reason) for row in live.for_user(user_id)] == [
            (row["rank"], row["business_id"], row["reason"])
            for row in before["user"]["recommendations"]
        ]
        assert not live.refresh()

    release, inputs = release_and_model_inputs(old.home)
    assert user_list(release, user_id) == before["user"]["recommendations"]
    assert_same_metro(visitor_list(release, city=old.city), before["visitor"]["recommendations"])
    features = feature_table(inputs, np.arange(5))
    assert len(features) == 5 and features["stars"].between(1, 5).all()

    documents = tokenize(["Not bad, not bad at all!", None]).only_words().with_ngrams(3)
    assert documents.counts(tokenize(["bad all"]).ids).toarray().tolist() == [[2, 1], [0, 0]]
    assert (bundled("dags") / "yelp_refresh.py").exists()
    assert (bundled("plugins") / "yelp_plugin.py").exists()


@covers("up")
def test_the_page_shows_an_old_release(old, start_up):
    user, restaurant = ({"id": old.review[name]} for name in ("user_id", "business_id"))
    release = {"release": old.first["release_id"]}
    views = {"": {}, "users": {}, "user": user, "restaurants": {}, "restaurant": restaurant}
    views |= {"text": {"text": TEXT}, "report": release, "audit-docs": release}
    views |= {"data-docs": {"batch": 1}}
    with start_up(old.folder, old.home) as up:
        login = {"Authorization": up.airflow.http.headers["Authorization"]}
        options = {"headers": login | {"Accept": "text/html"}, "timeout": 120, "trust_env": False}
        with httpx2.Client(base_url=up.printed["recommendations_url"], **options) as page:
            statuses = {view: page.get(view, params=views[view]).status_code for view in views}
            shown = page.get("api/user", params=user).json()
    assert statuses == dict.fromkeys(views, 200)
    assert shown["release_id"] == old.live["release_id"]
    assert [row["business_id"] for row in shown["recommendations"]] == [
        row["business_id"] for row in old.live["answers"]["user"]["recommendations"]
    ]


@covers("block", "unblock")
def test_the_old_block_can_be_lifted_and_set_again(old):
    before = lists(old.home)
    assert not is_served(old.home, old.blocked)
    assert ask(old.home, "unblock", old.blocked)["live"] and is_served(old.home, old.blocked)
    assert ask(old.home, "block", old.blocked)["live"]
    pd.testing.assert_frame_equal(lists(old.home), before)


@covers("rollback", "resume")
def test_a_rollback_serves_the_old_release_and_keeps_the_block(old):
    assert ask(old.home, "rollback", old.first["release_id"])["live"]
    assert manifest(old.home)["as_of"] == old.first["answers"]["user"]["as_of"]
    assert champions(old.home) == old.first["champions"]
    assert not is_served(old.home, old.blocked)
    answers = look_ups(old.home, old.review, old.city)
    for model in "sentiment", "quality", "rating":
        assert_same(answers[model], old.first["answers"][model])

    assert ask(old.home, "rollback", old.live["release_id"])["live"]
    assert champions(old.home) == old.live["champions"]
    assert ask(old.home, "resume")["ended"]
    assert ask(old.home, "status")["held_since"] is None


@covers("export")
def test_an_old_release_is_exported(old, tmp_path, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_EXPORT__FILES_URL", str(tmp_path))
    ask(old.home, "export")
    folder = tmp_path / json.loads((tmp_path / "current.json").read_text())["path"]
    assert json.loads((folder / "manifest.json").read_text()) == manifest(old.home)
    assert {path.stem for path in folder.glob("*.parquet")} == set(manifest(old.home)["tables"])


@covers("take-over")
def test_taking_over_leaves_the_champions_alone(old):
    named = ask(old.home, "take-over")["champions"]
    assert {name: int(each) for name, each in named.items()} == old.live["champions"]
    assert champions(old.home) == old.live["champions"]
    assert ask(old.home, "status", "--full")["healthy"]


@covers("ingest", "run")
def test_new_data_is_published_with_the_old_champions(old):
    as_of = manifest(old.home)["as_of"]
    assert ask(old.home, "ingest", "--source", old.folder / "new")["batch_id"] == 3
    assert ask(old.home, "run")["live"]
    assert manifest(old.home)["as_of"] > as_of
    assert champions(old.home) == old.live["champions"]
    assert set(versions(old.home)) <= set(old.predictions)
    assert not is_served(old.home, old.blocked)
    assert ask(old.home, "status")["healthy"]


@covers("evaluate")
def test_a_backtest_reads_the_old_warehouse_and_leaves_the_champions(old):
    result = ask(old.home, "evaluate", "--as-of", old.first["answers"]["user"]["as_of"])
    assert result["lists"][0]["users"] and champions(old.home) == old.live["champions"]


@covers("study")
def test_a_study_reads_the_old_warehouse(old):
    # A scope that leaves no user keeps the experiments short.
    study = ask(old.home, "study", "--paper", "thesis", "--min-user-reviews", 100_000)
    assert study["verdicts"] and Path(study["report"]).exists()


def test_an_old_batch_can_be_undone(old):
    assert 2 not in ask(old.home, "ingest", "--undo", 2)["batches"]


@covers("forget", "backup", "restore")
def test_a_user_is_erased_from_old_releases_and_versions_and_stays_out_of_a_restore(old):
    lists = pd.read_parquet(old.home / "published/current/recommendations.parquet")
    user = lists.loc[lists["source"] == "personal", "user_id"].iloc[-1]
    with duckdb.connect(old.home / "warehouse.duckdb", read_only=True) as warehouse:
        query = "SELECT unnest(split(text, chr(10))) AS part FROM reviews WHERE user_id = ?"
        parts = [part for (part,) in warehouse.execute(query, [user]).fetchall()]
    text = max((part for part in parts if "'" not in part), key=len, default=user)
    before = predictions(old.home, old.review, old.predictions)
    ask(old.home, "backup", old.folder / "backup")
    ask(old.home, "forget", user)
    # A restore ends with an erasure.
    assert ask(old.home, "restore", old.folder / "backup")["replaced"]
    assert files_with(old.home, user, text) == []
    assert predictions(old.home, old.review, old.predictions).keys() == before.keys()
    assert ask(old.home, "rollback", old.first["release_id"])["live"]
