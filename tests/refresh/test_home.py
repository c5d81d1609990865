"""A home writes and removes only what is its own, wherever it is moved or copied."""

import os
import shutil
import traceback

import pytest

from tests.scenario import FIRST_AS_OF, Scenario, contents
from yelp_pipeline.core.errors import Unavailable
from yelp_pipeline.core.home import Home
from yelp_pipeline.registry.models import MODELS
from yelp_pipeline.registry.tracking import tracking

FOLDERS = ["outputs", "runs", "scratch", "validation", "published/releases"]


def leave_old_file(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for path in (folder / "notes.txt", folder / ".hidden"):
        path.write_text("mine")
        os.utime(path, (0, 0))


@pytest.mark.parametrize("name", [*FOLDERS, "mlflow", "airflow", "state", "studies"])
def test_a_folder_with_other_things_under_the_homes_names_is_refused(small_source, tmp_path, name):
    scenario = Scenario(small_source, tmp_path)
    leave_old_file(scenario.home.root / name)
    before = contents(tmp_path)
    for command in [
        ("run", "--source", small_source),
        ("ingest", "--source", small_source),
        ("demo",),
    ]:
        assert f"already holds: {name.split('/')[0]}" in scenario.refuse(*command)
    assert contents(tmp_path) == before


def test_the_owners_files_in_a_home_are_never_removed(first):
    for name in FOLDERS:
        leave_old_file(first.home.root / name)
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))
    for name in FOLDERS:
        assert (first.home.root / name / "notes.txt").read_text() == "mine"
        assert (first.home.root / name / ".hidden").exists()


def test_a_copy_neither_writes_into_its_original_nor_deletes_from_it(first, tmp_path, monkeypatch):
    copy, before = first.copy(tmp_path / "copy"), contents(first.root)
    monkeypatch.setenv("YELP_PIPELINE_RETENTION__MODEL_VERSIONS", "1")
    monkeypatch.setenv("YELP_PIPELINE_RETENTION__RELEASES", "2")
    monkeypatch.setenv("YELP_PIPELINE_RETENTION__GRACE_HOURS", "0")
    copy.ask("run", "--source", copy.batch(since=FIRST_AS_OF))
    copy.ask("run", "--source", copy.set_open(True, "a-new-business"))

    assert contents(first.root) == before
    assert first.ask("status", "--full")["healthy"]


@pytest.mark.parametrize("name", ["moved", "a%20b", "what? #1 [x]"])
def test_a_moved_home_goes_on_with_its_champions(first, tmp_path, tmp_path_factory, name):
    import mlflow

    moved = Scenario(first.source, first.root.rename(tmp_path / name))
    moved.ask("run", "--source", moved.batch(FIRST_AS_OF, "2021-07-05"))
    assert set(moved.verdicts().values()) == {"kept"}
    moved.ask("run", "--retrain")

    assert moved.ask("status", "--full")["healthy"]
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with tracking(moved.home) as store:
        uri = store.client.get_model_version_download_uri("sentiment", "2")
    # MLflow cannot open a model in place where its path has a percent sign.
    model = mlflow.pyfunc.load_model(uri, dst_path=str(tmp_path_factory.mktemp("model")))
    assert model.predict({"text": ["Great food"]}).shape[0] == 1


def test_a_home_restored_without_its_links_goes_on(first_release, tmp_path):
    restored = Scenario(
        first_release.source, shutil.copytree(first_release.root, tmp_path / "back")
    )
    assert restored.ask("run")["release_id"] == first_release.live.id == restored.live.id


def test_a_store_has_one_home_until_another_takes_over(first, small_source, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    first.ask("run")
    assert first.aliases() == dict.fromkeys(MODELS, "1")
    other, copy = Scenario(small_source, tmp_path / "other"), first.copy(tmp_path / "copy")

    assert "take-over" in other.refuse("run", "--source", small_source)
    assert "take-over" in copy.refuse("run", "--retrain")
    assert first.ask("status", "--full")["healthy"]

    copy.ask("take-over")
    before = contents(first.home.mlflow)
    assert copy.ask("run", "--source", copy.batch(since=FIRST_AS_OF))["live"]
    assert str(copy.home.root) in first.refuse("run")
    assert contents(first.home.mlflow) == before


@pytest.mark.parametrize("password", ["s3cret", "s3cret%40x", "s3cret/x@y"])
def test_no_traceback_shows_the_password_of_the_tracking_uri(
    tmp_path, monkeypatch, dead_port, password
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://someone:{password}@127.0.0.1:{dead_port}")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with pytest.raises(Unavailable) as raised, tracking(Home(tmp_path)):
        pass
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))
    assert "s3cret" not in str(raised.value.__context__)
