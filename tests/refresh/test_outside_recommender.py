"""The manual's example as a package of its own, from going live until the package is gone."""

import json
import shutil
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from tests.scenario import manifest_of
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.model import FittedRecommender
from yelp_pipeline.recommend.recommenders.loading import recommender_class
from yelp_pipeline.registry.models import training_digest
from yelp_pipeline.registry.tracking import tracking_uri
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import load_settings
from yelp_pipeline.web.app import create_app

EXAMPLE = Path(__file__).parents[2] / "examples/als/als_recommender.py"
CONFIG = """
[lists]
recommender = "als"
[recommenders.als]
path = "theirs.als:ALS"
options = { factors = 8, regularization = 10 }
"""
ASK = """
import json, sys, mlflow, pandas
mlflow.set_tracking_uri(sys.argv[1])
uri = "models:/recommender@champion"
rows = mlflow.pyfunc.load_model(uri).predict(pandas.DataFrame({"user_id": [sys.argv[2]]}))
required = open(mlflow.pyfunc.get_model_dependencies(uri)).read()
print(json.dumps([list(rows["business_id"]), required]))
"""


def uninstall(package):
    shutil.rmtree(package, ignore_errors=True)
    for name in "theirs", "theirs.als":
        sys.modules.pop(name, None)
    invalidate_caches()


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "site/theirs").mkdir(parents=True)
    (folder / "__init__.py").touch()
    shutil.copy(EXAMPLE, folder / "als.py")
    monkeypatch.syspath_prepend(folder.parent)
    yield folder
    uninstall(folder)


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "als.toml").write_text(CONFIG)
    return path


def test_it_goes_live_and_its_release_outlasts_its_package(first, package, config):
    ranked = first.live.id
    assert first.ask("run", "--config", config, "--go-live", "--accept")["live"]
    theirs, manifest = first.live.id, manifest_of(first.live)
    user = next(row[0] for row in first.lists() if "personal" in row)
    listed = [row[2] for row in first.lists() if row[0] == user]
    assert manifest["settings"]["recommenders"]["als"]["options"]["factors"] == 8
    assert manifest["models"]["recommender"]["comparison"]["over_champion"]
    assert first.aliases() == dict.fromkeys(first.aliases(), "1") | {"recommender": "2"}

    uninstall(package)

    # The registered version has its own copy of the code, and requires what that imports.
    command = [sys.executable, "-c", ASK, tracking_uri(first.home), user]
    answer, required = json.loads(subprocess.check_output(command, cwd=first.root))
    assert answer == listed
    assert "implicit==" in required and "theirs" not in required and "yelp" not in required

    assert "cannot be imported" in first.refuse("run", "--config", config, "--retrain")
    assert first.ask("rollback")["release_id"] == ranked
    assert first.ask("rollback", theirs)["release_id"] == theirs
    assert first.aliases()["recommender"] == "2"
    assert [row["business_id"] for row in first.ask("recommend", user)["recommendations"]] == listed
    assert first.ask("recommend", user, "--within-km", 50)["recommendations"]
    page = TestClient(create_app(load_settings(config, home=first.home.root), lambda: True))
    shown = page.get("/api/user", params={"id": user}).json()["recommendations"]
    assert [row["business_id"] for row in shown] == listed

    first.ask("resume")
    assert first.ask("run", "--go-live", "--accept")["live"]
    assert manifest_of(first.live)["settings"]["lists"]["recommender"] == "ranker"


def test_a_change_of_its_code_or_options_calls_for_training(package, config):
    def found(**options):
        settings = load_settings(config, recommenders={"als": {"options": options}})
        return training_digest("recommender", settings)

    before = found()
    recommender_class("theirs.als:ALS")
    assert found() == before != found(factors=9)
    (package / "helpers.py").write_text("SCALE = 2")
    assert found() != before


def test_a_misspelt_option_is_named(package, config, published_home):
    settings = load_settings(config, recommenders={"als": {"options": {"factor": 8}}})
    inputs = Release.live(published_home.paths).inputs(settings)
    inputs.folders["profiler"] = inputs.model_folder("recommender") / "profiler"
    with pytest.raises(PipelineError, match=r"'factor'.* recommenders\.als\.options"):
        FittedRecommender.train(inputs, inputs.snapshot.as_of)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("absent:ALS", "cannot be imported"),
        ("json:loads", "is not a recommender"),
        ("yelp_pipeline.recommend.recommenders.scoring:ScoringRecommender", "lacks: fit, score"),
    ],
)
def test_a_wrong_import_path_is_named(path, message):
    with pytest.raises(PipelineError, match=message):
        recommender_class(path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lists": {"recommender": "theirs.als:ALS"}}, "lists.recommender: .* is not one of"),
        ({"recommenders": {"ranker": {"path": "a:B"}}}, "recommenders.ranker: .* built in"),
        ({"recommenders": {"als": {"path": "a.B"}}}, "recommenders.als.path"),
    ],
)
def test_only_a_name_that_the_settings_define_can_be_chosen(settings, message):
    with pytest.raises(PipelineError, match=message):
        load_settings(**settings)
