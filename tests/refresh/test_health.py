"""`status` says what really happened, and `run` repairs everything but the warehouse."""

import shutil

import pytest

from tests.scenario import FIRST_AS_OF, manifest_of
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry

ALL_FIRST = dict.fromkeys(MODELS, "1")


def champion_keys(scenario):
    """What each champion was trained from, which identifies it in any registry."""
    with tracking(scenario.home) as store:
        registry = Registry(store)
        versions = (registry.version(*each) for each in registry.aliases().items())
        return {each.name: each.provenance.training_key for each in versions}


@pytest.mark.parametrize(
    "name", ["recommendations.parquet", "lookup/popular/catalogue.parquet", "manifest.json"]
)
def test_a_truncated_file_of_the_live_release_is_reported_and_repaired(first, first_release, name):
    path = first.home.current / name
    path.write_bytes(path.read_bytes()[:100])
    assert "damaged" in first.refuse("status")

    assert first.ask("run")["live"]
    assert first.lists() == first_release.lists()
    assert first.ask("status", "--full")["healthy"]


def test_only_the_full_check_reads_every_byte_and_status_remembers_what_it_found(first):
    path = first.home.current / "recommendations.duckdb"
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert first.ask("status")["healthy"]

    assert "ALERT damaged" in first.refuse("status", "--full")
    assert "recommendations.duckdb" in first.refuse("status")
    first.ask("run")
    assert first.ask("status")["healthy"]


@pytest.mark.parametrize("lost", ["mlflow/artifacts", "mlflow", "published"])
def test_a_lost_folder_is_reported_and_rebuilt_without_retraining(first, first_release, lost):
    keys = champion_keys(first)
    shutil.rmtree(first.home.root / lost)
    first.refuse("status")

    assert first.ask("run")["live"]
    assert (first.lists(), champion_keys(first)) == (first_release.lists(), keys)
    assert first.ask("status", "--full")["healthy"]


def test_models_are_trained_again_when_no_copy_is_left(first, first_release):
    for name in ("mlflow/artifacts", "published", "outputs"):
        shutil.rmtree(first.home.root / name)
    assert first.ask("run")["live"]
    assert first.lists() == first_release.lists()
    assert first.ask("status", "--full")["healthy"]


def test_a_rollback_after_a_lost_registry_makes_its_own_models_the_champions(second, first_release):
    shutil.rmtree(second.home.mlflow)
    second.ask("run")
    second.ask("rollback", first_release.live.id)

    assert champion_keys(second) == champion_keys(first_release)
    assert second.ask("resume")["ended"] == ["the rollback's hold"]


def test_a_refresh_of_new_data_that_is_held_back_is_not_healthy(second):
    second.ask("rollback")
    assert second.ask("status")["healthy"]
    assert not second.ask("run")["live"]
    assert "is not live" in second.refuse("status")

    shutil.rmtree(second.home.state)
    assert "is not published" in second.refuse("status")
    assert not second.ask("run")["live"]

    second.ask("resume")
    second.ask("run")
    assert second.ask("status")["healthy"]


def test_a_backfill_is_healthy_and_new_data_under_other_settings_is_not(first):
    assert not first.ask("run", "--as-of", "2021-01-01")["live"]
    assert first.ask("status")["healthy"]

    later = first.batch(FIRST_AS_OF, "2021-07-05")
    assert not first.ask("run", "--source", later, "--recommender", "item_neighbours")["live"]
    assert "--go-live" in first.refuse("status")


@pytest.mark.parametrize("text", ["", "[]", "{}"])
def test_damaged_records_stop_no_command(second, first_release, text):
    second.ask("block", *second.most_listed(1))
    damaged = second.home.releases / manifest_of(second.live)["variant_of"]
    for path in [*second.home.state.glob("*.json"), *second.home.runs.glob("*/plan.json")]:
        path.write_text(text)
    (damaged / "manifest.json").write_text(text)

    assert second.ask("status")["unreadable_releases"] == [damaged.name]
    second.ask("block", *second.most_listed(1))
    assert second.ask("run", "--source", second.set_open(True, "a-new-business"))["live"]
    assert damaged.name in second.refuse("rollback", damaged.name)
    second.ask("rollback", first_release.live.id)
    assert len(second.ask("status")["blocked"]) == 2
