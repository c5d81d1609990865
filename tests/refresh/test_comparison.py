"""Nothing replaces what is live without being compared with it."""

import random

import pytest

from tests.scenario import FIRST_AS_OF, manifest_of, write_tables
from yelp_pipeline.refresh import runner
from yelp_pipeline.refresh.approvals import approve, decline
from yelp_pipeline.refresh.graph import STEPS
from yelp_pipeline.refresh.plan import Request
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.release.journal import Journal
from yelp_pipeline.settings import load_settings

ALL_FIRST = dict.fromkeys(MODELS, "1")
FRENCH = [
    "Nous avons très bien mangé, le serveur était aimable et les plats sont arrivés rapidement.",
    "Une soirée décevante : la viande était froide et nous avons attendu presque une heure.",
    "Le cadre est agréable, mais la carte manque de choix pour les enfants ce soir-là.",
]


def compared(scenario, name):
    return manifest_of(scenario.live)["models"][name]["comparison"]["over_champion"] is not None


def test_a_setting_that_a_model_reads_retrains_and_compares_that_model(first, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_RESTAURANTS__TOPICS", "5")
    assert first.ask("run")["live"]
    assert first.aliases() == ALL_FIRST | {"recommender": "2"}
    assert compared(first, "recommender")


def test_a_setting_that_no_model_reads_retrains_nothing(first, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_LISTS__POOL_SIZE", "30")
    assert "Nothing has changed" in first.ask("run")["reason"]
    monkeypatch.setenv("YELP_PIPELINE_LISTS__VARIETY", "0.2")
    assert first.ask("run")["live"]
    assert first.aliases() == ALL_FIRST


def test_models_are_compared_after_a_replace_of_the_same_data(first):
    before = first.lists()
    first.ask("ingest", "--replace", "--source", first.batch(until=FIRST_AS_OF, whole=True))
    assert first.ask("run", "--retrain")["live"]
    assert all(compared(first, name) for name in MODELS)
    assert first.lists() == before


def test_models_are_compared_after_an_undo_of_what_they_learned_from(first):
    renamed = {
        "business": [{"business_id": first.most_listed(1)[0], "name": "Renamed", "synthetic": True}]
    }
    first.ask("run", "--retrain", "--source", write_tables(first.root / "renamed", renamed))
    first.ask("ingest", "--undo", 2)
    assert first.ask("run")["live"]
    assert compared(first, "sentiment")


def test_a_replace_with_shuffled_stars_stops_and_accepting_it_is_recorded(first):
    before, shuffled = first.live.id, first.batch(until=FIRST_AS_OF, whole=True, shuffled=True)
    first.ask("ingest", "--replace", "--source", shuffled)

    assert "ALERT suspect_data" in first.refuse("run")
    assert (first.live.id, first.aliases()) == (before, ALL_FIRST)

    assert first.ask("run", "--accept")["live"]
    overruled = manifest_of(first.live)["overruled"]
    assert overruled["by"] == "accept"
    assert any("data looks wrong" in each for each in overruled["objections"])


def test_a_worse_challenger_waits_for_a_person(first):
    """Most older reviews come again without their texts, so the new model learns from few."""
    before, until = first.live.id, manifest_of(first.live)["models"]["sentiment"]["trained_until"]
    tables = {name: first.rows(name) for name in ("business", "user", "tip")}
    tables["review"] = [row for row in first.rows("review") if row["date"] < FIRST_AS_OF]
    for row in [row for row in tables["review"] if row["date"] < until][150:]:
        row["text"] = None
    first.ask("ingest", "--replace", "--source", write_tables(first.root / "short", tables))

    waiting = first.invoke("run")
    assert waiting.exit_code == 0, waiting.output
    assert "is not live" in waiting.stdout
    assert "for the model in service" in waiting.stdout
    assert "ALERT not_live" in waiting.stderr
    assert (first.live.id, first.aliases()) == (before, ALL_FIRST)
    assert "lost its comparison" in first.refuse("status")

    assert "overruled" in first.invoke("run", "--go-live").stdout
    assert first.verdicts()["sentiment"] == "overruled"
    with tracking(first.home) as store:
        version = store.client.get_model_version_by_alias("sentiment", "champion")
    assert version.tags["verdict"] == "overruled"
    assert version.description.startswith("Overruled (")
    assert first.ask("status")["healthy"]


def test_another_recommender_is_compared_and_audited_before_a_person_serves_it(first):
    checks = len(manifest_of(first.live)["audit"]["checks"])
    result = first.invoke("run", "--recommender", "item_neighbours", "--go-live")

    assert "for the model in service" in result.output
    assert compared(first, "recommender")
    assert len(manifest_of(first.live)["audit"]["checks"]) == checks + 4
    assert manifest_of(first.live)["overruled"]["by"] == "go_live"
    assert "A person overruled" in (first.live.folder / "report.html").read_text()


def test_a_date_past_the_data_is_the_day_after_the_newest_review(first):
    as_of = manifest_of(first.live)["as_of"]
    assert first.ask("run", "--as-of", "2035-01-01")["as_of"] == as_of
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))
    assert first.aliases() == ALL_FIRST


@pytest.mark.parametrize("kind", ["french", "french complaints", "three stars", "one star"])
def test_an_unusual_delivery_of_genuine_reviews_is_not_suspect(first, kind):
    stars, chance = (
        {"three stars": 3, "one star": 1, "french complaints": 2}.get(kind),
        random.Random(0),
    )
    reviews = [row for row in first.rows("review") if stars in (None, row["stars"])][:60]
    for number, row in enumerate(reviews):
        row |= {"review_id": f"new-{number}", "date": FIRST_AS_OF}
        row |= {"text": chance.choice(FRENCH)} if "french" in kind else {}
    assert first.ask("run", "--source", write_tables(first.root / "new", {"review": reviews}))[
        "live"
    ]
    assert manifest_of(first.live)["drift"]["suspect_batches"] == []


def test_declined_models_restart_the_retraining_clock(first):
    first.ask("ingest", "--source", first.batch(FIRST_AS_OF, "2021-08-01"))
    plan = runner.start(first.settings, Request())
    assert "days of data behind" in plan.retrain_reason
    decline(plan, "ann")

    first.ask("ingest", "--source", first.batch("2021-08-01", "2021-08-04"))
    assert runner.start(first.settings, Request()).retrain_reason is None
    first.ask("ingest", "--source", first.batch("2021-08-04", "2021-08-20"))
    assert "days of data behind" in runner.start(first.settings, Request()).retrain_reason


def test_a_declined_model_that_a_setting_forced_is_not_offered_again(first, monkeypatch):
    def retired(topics):
        monkeypatch.setenv("YELP_PIPELINE_RESTAURANTS__TOPICS", topics)
        plan = runner.start(load_settings(home=first.home.root), Request())
        return plan, list(plan.eligibility.retired)

    plan, names = retired("5")
    assert names == ["recommender"]
    decline(plan, "ann")
    assert retired("5")[1] == []
    assert retired("6")[1] == ["recommender"]


def test_an_approval_outlasts_a_champion_that_was_moved_meanwhile(first, monkeypatch):
    first.ask("run", "--no-retrain", "--source", first.batch(since=FIRST_AS_OF))
    monkeypatch.setenv("YELP_PIPELINE_TRAINING__REQUIRE_APPROVAL", "true")
    monkeypatch.setenv("YELP_PIPELINE_TRAINING__RETRAIN_AFTER_DAYS", "1000")
    plan = runner.start(load_settings(home=first.home.root), Request(retrain=True))
    for name in STEPS:
        runner.run_step(plan, name)
    first.move_champion("rating", "2")
    approve(plan, "ann")
    assert "moved during the run" in runner.finish(plan).reason

    assert first.ask("run")["live"]
    assert first.aliases()["sentiment"] == "2"
    assert first.version("sentiment", "2").description.startswith("Promoted (ann, 2")
    assert Journal.read(first.home).approval is None
