"""What a refresh does as data comes in, through the command line and on real stores."""

import getpass
from dataclasses import replace

import pandas as pd
import pytest

from tests.scenario import FIRST_AS_OF, Scenario, manifest_of, write_tables
from yelp_pipeline.refresh.graph import STEPS
from yelp_pipeline.registry.models import MODELS, model_class
from yelp_pipeline.registry.tracking import tracking

ALL_FIRST = dict.fromkeys(MODELS, "1")


def test_the_first_release_goes_live_with_its_models(first_release):
    manifest = manifest_of(first_release.live)
    assert manifest["as_of"] <= FIRST_AS_OF
    assert manifest["synthetic"] is True
    assert manifest["model_versions"] == first_release.aliases() == ALL_FIRST
    assert not first_release.home.current.readlink().is_absolute()


def test_unchanged_input_does_no_work(first):
    def written():
        folders = first.home.outputs, first.home.published
        return {path: path.lstat().st_mtime_ns for each in folders for path in each.rglob("*")}

    before = written()
    outcome = first.ask("run", "--source", first.batch(until=FIRST_AS_OF, whole=True))
    assert (outcome["live"], outcome["reason"]) == (True, "Nothing has changed since it was built.")
    assert written() == before


def test_retraining_on_unchanged_data_keeps_the_champions(first):
    assert first.ask("run", "--retrain")["live"]
    assert set(first.verdicts().values()) == {"kept"}
    assert first.aliases() == ALL_FIRST
    with tracking(first.home) as store:
        assert len(store.client.search_model_versions()) == len(MODELS)


def test_a_few_days_are_scored_by_the_champions(first):
    before = first.live
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))

    assert manifest_of(first.live)["as_of"] > manifest_of(before)["as_of"]
    assert set(first.verdicts().values()) == {"kept"}
    gate = first.run(first.live.id, "rating").data.tags["mlflow.note.content"]
    assert "No retraining was due" in gate and "(#/models/rating/versions/1)" in gate
    assert first.aliases() == ALL_FIRST
    tables = (manifest_of(each)["tables"]["review_scores"]["rows"] for each in (first.live, before))
    assert next(tables) > next(tables)


def test_models_that_are_behind_are_retrained_and_compared(second_release):
    manifest = manifest_of(second_release.live)
    assert "days of data behind" in manifest["retrain_reason"]
    assert manifest["model_versions"] == second_release.aliases()
    for record in manifest["models"].values():
        assert record["challenger"] == "2"
        assert record["version"] == ("2" if record["verdict"] == "promoted" else "1")
    assert manifest["models"]["sentiment"]["comparison"]["over_champion"] is not None


def test_earlier_releases_are_scored_on_what_came_since(first_release, second_release):
    [scores] = manifest_of(second_release.live)["later_scores"]
    reviews = pd.DataFrame(second_release.rows("review"))
    served = first_release.live.connect()
    places = served.sql("SELECT business_id FROM restaurants WHERE is_open").df()
    pair, is_later = ["user_id", "business_id"], reviews["date"] >= scores["as_of"]
    likes = reviews[is_later & (reviews["stars"] >= 4)].merge(places).drop_duplicates(pair)
    likes = likes[~likes.set_index(pair).index.isin(reviews[~is_later].set_index(pair).index)]
    lists = served.sql("FROM recommendations").df()
    users = likes[likes["user_id"].isin(lists["user_id"])]["user_id"].nunique()

    assert scores["release_id"] == first_release.live.id
    assert scores["metrics"]["users"] == users
    hit = likes.merge(lists, on=pair)["user_id"].nunique()
    assert scores["metrics"]["hit_rate_at_10"] == pytest.approx(hit / users)


def test_metros_keep_their_ids(first_release, second_release):
    query = "SELECT business_id, metro FROM restaurants"
    before, after = (
        dict(each.live.connect().sql(query).fetchall()) for each in (first_release, second_release)
    )
    assert before.items() <= after.items()


def test_a_really_better_challenger_is_promoted(small_source, tmp_path):
    scenario = Scenario(small_source, tmp_path)
    reviews = sorted(scenario.rows("review"), key=lambda row: row["date"])
    scenario.ask("run", "--source", scenario.batch(until=reviews[600]["date"], whole=True))
    scenario.ask("run", "--source", scenario.batch(), "--accept")

    record = manifest_of(scenario.live)["models"]["sentiment"]
    assert record["comparison"]["over_champion"]["low"] > 0
    assert (record["verdict"], scenario.aliases()["sentiment"]) == ("promoted", "2")


@pytest.mark.parametrize(("since", "until"), [(FIRST_AS_OF, "9"), ("2020-06-01", "2020-12-01")])
def test_shuffled_stars_reach_neither_a_champion_nor_the_lists(first, since, until):
    before = first.live.id
    message = first.refuse("run", "--source", first.batch(since, until, shuffled=True))

    assert "ALERT suspect_data" in message
    assert "ingest --undo" in message
    assert (first.live.id, first.aliases()) == (before, ALL_FIRST)
    assert "data looks wrong" in first.refuse("status")
    assert "data looks wrong" in first.refuse("run", "--no-retrain")

    first.ask("ingest", "--undo", 2)
    assert first.ask("run")["release_id"] == before
    assert first.ask("status")["healthy"]


def test_undoing_a_published_batch_takes_it_out_of_models_and_lists(second, first_release):
    second.ask("ingest", "--undo", 2)
    assert second.ask("run")["live"]
    assert second.lists() == first_release.lists()


def test_a_backfill_uses_no_later_model_and_stays_aside(second):
    live, aliases = second.live.id, second.aliases()
    outcome = second.ask("run", "--as-of", "2021-01-01")

    assert not outcome["live"]
    assert "backfill" in outcome["reason"]
    assert (second.live.id, second.aliases()) == (live, aliases)

    assert second.ask("run", "--as-of", "2021-01-01", "--go-live")["path"] == outcome["path"]
    assert (
        second.aliases() == manifest_of(second.live)["model_versions"] == dict.fromkeys(MODELS, "3")
    )
    assert (
        max(each["trained_until"] for each in manifest_of(second.live)["models"].values()) < "2021"
    )


@pytest.mark.parametrize("recommender", ["item_neighbours", "quality_hybrid"])
def test_another_recommender_goes_live_only_on_request(first, recommender):
    before = first.lists()
    assert not first.ask("run", "--recommender", recommender)["live"]
    assert (first.lists(), first.aliases()) == (before, ALL_FIRST)

    assert first.ask("run", "--recommender", recommender, "--go-live")["live"]
    assert first.lists() != before
    assert first.aliases() == ALL_FIRST | {"recommender": "2"}


def test_a_champion_moved_by_hand_is_served_and_holds_until_resume(second):
    assert second.aliases()["sentiment"] == "2"
    second.move_champion("sentiment", "1")
    log = second.invoke("run", "--retrain").stderr
    assert "Challenger, sentiment version 2: held. A person chose" in log
    assert "This refresh uses the champion, sentiment version 1.\n" in log
    assert second.version("sentiment", "1").tags["verdict"] == "chosen"
    assert (
        manifest_of(second.live)["model_versions"]["sentiment"]
        == second.aliases()["sentiment"]
        == "1"
    )
    assert second.verdicts()["sentiment"] == "held"

    assert second.ask("resume")["ended"] == ["the choice of the sentiment champion"]
    second.ask("run", "--retrain")
    assert second.aliases()["sentiment"] == "2"


def test_a_champion_whose_features_no_longer_match_is_replaced(first):
    with tracking(first.home) as store:
        outdated = str(model_class("quality").features_version - 1)
        store.client.set_model_version_tag("quality", "1", "features_version", outdated)
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))

    assert "another `features_version`" in manifest_of(first.live)["models"]["quality"]["reason"]
    assert first.aliases() == ALL_FIRST | {"quality": "2"}


def test_new_models_can_wait_for_approval(first, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_TRAINING__REQUIRE_APPROVAL", "true")
    outcome = first.ask("run", "--source", first.batch(since=FIRST_AS_OF))
    assert not outcome["live"]
    assert first.aliases() == ALL_FIRST
    assert first.version("sentiment", "2").tags["verdict"] == "held"
    assert first.ask("run", "--go-live")["release_id"] == first.live.id == outcome["release_id"]
    assert first.version("sentiment", "2").tags["decided_by"] == getpass.getuser()


def test_the_future_and_the_totals_of_the_export_day_do_not_reach_the_lists(
    first_release, tmp_path, monkeypatch
):
    """The thread and shard counts differ too."""
    other, as_of = (
        Scenario(first_release.source, tmp_path),
        manifest_of(first_release.live)["as_of"],
    )
    reviews, businesses, users = map(other.rows, ("review", "business", "user"))
    for row, stranger in zip(reviews, reviews[1:] + reviews[:1], strict=True):
        if row["date"] >= as_of:
            row |= {"business_id": stranger["business_id"], "stars": 6 - row["stars"]}
            row |= {"text": "Changed.", "useful": 9}
    for row in [*businesses, *users]:
        totals = ("review_count", "useful", "funny", "cool", "fans")
        row |= {name: 7 for name in row if name in totals or name.startswith("compliment")}
        row |= {name: 1.5 for name in row if name in ("stars", "average_stars")}
    tables = {"review": reviews, "business": businesses, "user": users, "tip": other.rows("tip")}
    monkeypatch.setenv("YELP_PIPELINE_THREADS", "3")
    monkeypatch.setenv("YELP_PIPELINE_SHARD_USERS", "400")

    other.ask("run", "--source", write_tables(tmp_path / "changed", tables), "--as-of", as_of)

    assert other.live.lookup("lists_001").exists()
    assert other.lists() == first_release.lists()


def test_a_step_receives_only_the_outputs_that_it_declares(first, monkeypatch):
    received = {}

    def recording(step):
        def function(context):
            received[step.name] = {name.removesuffix("_000") for name in context.inputs.folders}
            step.function(context)

        return replace(step, function=function)

    for name, step in STEPS.items():
        monkeypatch.setitem(STEPS, name, recording(step))
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))
    assert received == {name: set(step.needs) for name, step in STEPS.items()}
