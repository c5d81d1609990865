from datetime import date

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import digest
from yelp_pipeline.refresh.plan import RELEASE_SETTINGS
from yelp_pipeline.settings import load_settings


def test_arguments_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "settings.toml"
    config.write_text('threads = 3\nmax_shards = 4\n[scope]\nstates = ["NV"]\nsince = 2015-07-01')
    monkeypatch.setenv("YELP_PIPELINE_THREADS", "5")
    monkeypatch.setenv("YELP_PIPELINE_MAX_SHARDS", "6")
    monkeypatch.setenv("YELP_PIPELINE_SCOPE__STATES", '["AZ", "PA"]')

    settings = load_settings(config, max_shards=7, threads=None)

    assert (settings.threads, settings.max_shards) == (5, 7)
    assert (settings.scope.states, settings.scope.since) == (("AZ", "PA"), date(2015, 7, 1))


def test_a_file_saved_on_windows_is_read(tmp_path):
    (config := tmp_path / "settings.toml").write_bytes(b"\xef\xbb\xbfmax_shards = 3\r\n")
    assert load_settings(config).max_shards == 3


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("thread = 2", "thread"),
        ("[scope]\nmin_user_reviews = 0", "scope.min_user_reviews"),
        ("threads = ", "settings.toml"),
        ("lists = 3", "lists"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    (config := tmp_path / "settings.toml").write_text(text)
    with pytest.raises(PipelineError, match=named):
        load_settings(config, lists={"recommender": None})


def test_the_webhook_is_never_recorded():
    settings = load_settings(monitoring={"webhook_url": "http://127.0.0.1/secret"})
    assert "secret" not in f"{settings!r} {settings.model_dump_json()}"


@pytest.mark.parametrize(
    ("variable", "nearest"),
    [
        ("THREDS", "THREADS"),
        ("TRAINING_REQUIRE_APPROVAL", "TRAINING__REQUIRE_APPROVAL"),
        ("REQUIRE_APPROVAL", "TRAINING__REQUIRE_APPROVAL"),
        ("LIST__VARIETY", "LISTS__VARIETY"),
        ("LISTS__VARITY", "LISTS__VARIETY"),
    ],
)
def test_a_misspelt_variable_is_named_with_the_nearest_setting(monkeypatch, variable, nearest):
    monkeypatch.setenv(f"YELP_PIPELINE_{variable}", "1")
    with pytest.raises(PipelineError, match=f"_{variable} names no .* YELP_PIPELINE_{nearest}\\."):
        load_settings()


def test_a_variable_of_another_program_is_named_and_ignored(monkeypatch, caplog):
    monkeypatch.setenv("YELP_PIPELINE_PORT_8080_TCP", "tcp://127.0.0.1:8080")
    load_settings()
    assert "YELP_PIPELINE_PORT_8080_TCP names no setting" in caplog.text


def test_a_saved_plan_s_settings_have_the_digest_of_the_original():
    """A default of 3 for a float would come back as 3.0, and name other outputs."""
    defaults = load_settings()
    saved = load_settings(**defaults.model_dump(mode="json", include=RELEASE_SETTINGS))
    for name in RELEASE_SETTINGS:
        assert digest(getattr(saved, name)) == digest(getattr(defaults, name))
