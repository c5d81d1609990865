"""Exports to a folder. PostgreSQL and an object store are in tests/system/test_exports.py."""

import json
import shutil

import pytest

from tests.scenario import contents, manifest_of
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import checksum
from yelp_pipeline.core.locks import locked
from yelp_pipeline.refresh.exporting import export
from yelp_pipeline.release.export.targets import LOCK, targets
from yelp_pipeline.settings import load_settings

VARIABLE = "YELP_PIPELINE_EXPORT__FILES_URL"


@pytest.fixture
def target(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(folder := tmp_path / "for [readers] 100%"))
    monkeypatch.setenv("YELP_PIPELINE_EXPORT__GRACE_SECONDS", "0")
    return folder


def assert_is_live(target, scenario):
    pointer = json.loads((target / "current.json").read_text())
    folder, manifest = target / pointer["path"], manifest_of(scenario.live)
    assert pointer["release_id"] == scenario.live.id
    assert json.loads((folder / "manifest.json").read_text()) == manifest
    tables = {f"{name}.parquet": each["checksum"] for name, each in manifest["tables"].items()}
    files = {path.name: checksum(path) for path in folder.iterdir() if path.name != "manifest.json"}
    assert files == tables


def copies(target):
    return {path.stem for path in (target / "releases").iterdir()}


def test_a_folder_follows_the_live_release_and_keeps_what_the_home_keeps(second, target):
    newest = second.live.id
    assert "is behind the live release" in second.refuse("status")
    with locked(second.home.lock_file(LOCK)):
        assert second.ask("status")["healthy"]
    assert second.ask("export")["exports"][0]["release_id"] == newest
    assert_is_live(target, second)
    written = {path: path.stat().st_mtime_ns for path in contents(target)}
    second.ask("export")
    assert {path: path.stat().st_mtime_ns for path in contents(target)} == written

    older = second.ask("rollback")["release_id"]
    assert_is_live(target, second)
    second.ask("ingest", "--source", second.set_open(False, *second.most_listed(1)))
    assert_is_live(target, second)
    assert copies(target) == {newest, older, second.live.id}

    (target / "releases/notes.txt").write_text("Someone else's")
    shutil.rmtree(second.home.releases / newest)
    second.ask("export")
    assert copies(target) == {older, second.live.id, "notes"}
    export(load_settings(home=second.home.root), drop_older=True)
    assert copies(target) == {second.live.id, "notes"}
    assert second.ask("status")["healthy"]


def test_a_failure_leaves_the_release_live_and_lasts_until_an_export(second, target, monkeypatch):
    target.write_text("A file, where the folder should be")
    newest = second.live.id
    assert f"The export to {target} failed" in second.refuse("rollback")
    assert second.live.id != newest
    assert f"The export to {target} failed" in second.refuse("status")
    gauges = second.invoke("status", "--prometheus").stdout
    assert 'yelp_pipeline_export_up_to_date{target="files"} 0.0' in gauges

    target.unlink()
    second.ask("export")
    assert second.ask("status")["healthy"]
    monkeypatch.delenv(VARIABLE)
    assert "export.files_url" in second.refuse("export")
    assert f"The export at {target} is left as it is" in second.invoke("rollback", newest).stderr


def test_damage_is_not_exported_and_a_short_copy_is_completed(first, target):
    first.ask("export")
    [copy] = target.glob("releases/*/restaurants.parquet")
    copy.write_bytes(b"PAR1")
    intact = (source := first.live.parquet("restaurants")).read_bytes()
    source.write_bytes(intact[::-1])
    assert "does not match its checksum" in first.refuse("export")

    source.write_bytes(intact)
    first.ask("export")
    assert_is_live(target, first)


def test_only_the_owner_writes_to_a_folder(first, second, target):
    (target / "releases").mkdir(parents=True)
    (theirs := target / "releases/v1.zip").touch()
    assert "no home has claimed" in first.refuse("export", "--take-over")
    assert list(contents(target)) == [theirs]

    theirs.unlink()
    first.ask("export")
    before = contents(target)
    assert str(first.home.root) in second.refuse("export")
    assert contents(target) == before
    second.ask("export", "--take-over")
    assert_is_live(target, second)
    assert "--take-over" in first.refuse("export")


@pytest.mark.parametrize(
    "setting",
    [
        {"postgres_url": "host=127.0.0.1 password=hunter2"},
        {"postgres_url": "postgresql://me:a@hunter2@127.0.0.1/db"},
        {"postgres_uri": "postgresql://me:hunter2@127.0.0.1/db"},
        {"files_url": "s3://key:hunter2/more@bucket"},
        {"files_url": "s3://key:hunter2"},
        {"files_url": "s3://bucket?secret_key=hunter2"},
        {"files_url": "ftp://me:hunter2@127.0.0.1/"},
    ],
)
def test_a_bad_target_is_refused_without_being_quoted(setting):
    with pytest.raises(PipelineError, match=r"export\.") as refusal:
        load_settings(export=setting)
    assert "hunter2" not in f"{refusal.value} {refusal.value.__cause__}"


def test_settings_and_targets_show_no_credential():
    urls = {
        "postgres_url": "postgresql://me:hunter2@127.0.0.1/db?sslpassword=hunter2&port=5",
        "files_url": "s3://hunter2:hunter2%2F@bucket/lists",
    }
    settings = load_settings(export=urls)
    assert "hunter2" not in f"{settings!r} {settings.model_dump_json()} {targets(settings)}"
    assert [each.location for each in targets(settings)] == [
        "s3://bucket/lists",
        "postgresql://127.0.0.1/db?port=5 (schema yelp)",
    ]
    assert not any("hunter2" in each.redact("Bad key hunter2/") for each in targets(settings))
