from datetime import timedelta

import pytest

from tests.scenario import manifest_of
from yelp_pipeline.registry.models import MODELS, model_class, training_digest
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

SECTIONS = {"sentiment": "sentiment", "quality": "quality", "rating": "rating"}
SECTIONS |= {"ranker": "recommender"}


def digests(**given):
    return {name: training_digest(name, Settings(**given)) for name in MODELS}


def test_the_defaults_retire_no_champion():
    """Registered versions carry these digests, from before there were hyperparameters."""
    stored = dict.fromkeys(MODELS, "15bf2416fb645b84") | {"recommender": "002631647df8b903"}
    assert digests() == digests(ranker={"penalty": 50}, quality={"rounds": 130}) == stored


def test_the_ranker_s_settings_leave_another_recommender_alone():
    other = {"recommender": "item_neighbours"}
    assert digests(lists=other, ranker={"penalty": 1}) == digests(lists=other)


@pytest.mark.parametrize(("section", "name"), SECTIONS.items())
def test_each_one_changes_its_model_and_retires_no_other(section, name, published_home, tmp_path):
    release, kind = Release.live(published_home.paths), model_class(name)
    until, defaults = release.manifest.as_of - timedelta(days=120), digests()

    def scores(**changed):
        """They come from a saved model under the default settings, as a champion's do."""
        inputs = release.inputs(Settings(**{section: changed}))
        inputs.folders["profiler"] = inputs.model_folder("recommender") / "profiler"
        (folder := tmp_path / f"model-{'-'.join(changed)}").mkdir()
        kind.fitted_class.train(inputs, until).with_features(inputs).save(folder)
        return list(kind.load(folder).fitted.evaluate(release.inputs(Settings()), until).scores)

    usual = scores()
    for field, default in getattr(Settings(), section):
        changed = {field: default / 10 if isinstance(default, float) else 1}
        assert scores(**changed) != usual, field
        assert dict(digests(**{section: changed}).items() - defaults.items()).keys() == {name}


def test_a_refresh_retrains_that_model_and_logs_the_value(first, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_RATING__PRIOR_ROWS", "140")
    assert first.ask("run")["live"]

    assert first.aliases() == dict.fromkeys(MODELS, "1") | {"rating": "2"}
    with tracking(first.home) as store:
        run = store.client.get_run(manifest_of(first.live)["mlflow_run_ids"]["rating"])
    assert run.data.params["settings/rating/prior_rows"] == "140.0"
