import getpass
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.scenario import FIRST_AS_OF, manifest_of
from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.registry.tracking import tracking
from yelp_pipeline.registry.versions import Registry
from yelp_pipeline.release.reader import Release


def test_a_rollback_moves_tables_and_aliases_and_holds_until_resume(second, first_release):
    newer = second.lists()
    second.ask("rollback")
    assert (second.lists(), second.aliases()) == (first_release.lists(), first_release.aliases())
    assert second.ask("status")["held_since"]

    left, chosen = (second.version("sentiment", number).tags for number in "21")
    assert (left["verdict"], chosen["verdict"]) == ("rolled back", "chosen")
    assert left["decided_by"] == getpass.getuser()

    held = second.ask("run")
    assert "rollback holds" in held["reason"]
    run = second.run(held["release_id"])
    assert run.info.status == "KILLED"
    for text in second.version("sentiment", "2").description, run.data.tags["mlflow.note.content"]:
        assert re.match(rf"Held .*rollback holds the live release \({getpass.getuser()}, 2", text)
    assert (second.lists(), second.aliases()) == (first_release.lists(), first_release.aliases())

    second.ask("resume")
    assert second.ask("run")["live"]
    assert second.lists() == newer
    assert second.version("sentiment", "2").description.startswith("Promoted (the gate, 2")
    assert second.run(second.live.id).info.status == "FINISHED"


def test_a_rollback_to_a_deleted_version_serves_its_tables_and_ends(second, first_release):
    with tracking(second.home) as store:
        store.client.set_registered_model_alias("sentiment", "champion", "2")
        store.client.delete_model_version("sentiment", "1")

    second.ask("rollback")

    assert second.lists() == first_release.lists()
    assert second.aliases() == first_release.aliases() | {"sentiment": "2"}
    assert second.ask("resume")["ended"] == ["the rollback's hold"]


def test_a_rollback_needs_a_whole_earlier_release(second, first_release):
    assert "no release ../x" in second.refuse("rollback", "../x")
    (second.home.releases / first_release.live.id / "recommendations.parquet").write_bytes(b"PAR1")
    assert "damaged" in second.refuse("rollback")
    assert "No release that was live before" in first_release.refuse("rollback")


def test_a_block_refills_the_lists_and_survives_a_rollback_and_a_refresh(second, first_release):
    before, blocked = second.lists(), second.most_listed(3)

    second.ask("block", *blocked)
    after = second.lists()
    assert [row[:2] for row in after] == [row[:2] for row in before]
    assert {(row[0], row[2]) for row in before if row[2] not in blocked} <= {
        (row[0], row[2]) for row in after
    }
    assert "Nothing has changed" in second.ask("run")["reason"]

    for command in [("status",), ("rollback",), ("resume",), ("run",)]:
        second.ask(*command)
        assert not second.served() & set(blocked)
        if command == ("rollback",):
            assert manifest_of(second.live)["variant_of"] == first_release.live.id

    second.ask("unblock", *blocked)
    assert second.lists() == before


def test_blocking_names_what_is_unknown(first_release):
    assert "no restaurant typo" in first_release.refuse("block", "typo")
    assert "typo is not blocked" in first_release.refuse("unblock", "typo")


def test_diff_counts_what_changed(first_release, second_release):
    old, new = (
        {(row[0], row[2]) for row in each.lists()} for each in (first_release, second_release)
    )
    old_users, new_users = ({user for user, _ in each} for each in (old, new))
    found = second_release.ask("diff")

    assert found["changed"]["batches"] == {"old": [1], "new": [1, 2]}
    assert found["lists"]["users_added"] == len(new_users - old_users)
    assert found["lists"]["churn"] == pytest.approx(len(old - new) / len(old))
    top = found["gained"][0]
    counts = (sum(place == top["business_id"] for _, place in each) for each in (new, old))
    assert top["change"] == next(counts) - next(counts)
    assert "lists changed" in second_release.invoke("diff", "--user", min(old_users)).stdout


def test_status_is_stale_by_the_last_check_and_by_unpublished_data(first, monkeypatch):
    assert first.live.id in first.invoke("status").stdout
    first.ask("ingest", "--source", first.batch(since=FIRST_AS_OF))
    assert first.ask("status")["healthy"]

    monkeypatch.setenv("YELP_PIPELINE_MONITORING__UNPUBLISHED_AFTER_HOURS", "0")
    assert "is not published" in first.refuse("status")
    monkeypatch.undo()

    path = first.home.state / "last_success.json"
    write_json(path, read_json(path) | {"at": (datetime.now(UTC) - timedelta(days=2)).isoformat()})
    assert "refresh was 48 hours ago" in first.refuse("status")


def test_retention_keeps_what_is_live_fresh_or_needed_for_a_rollback(second, monkeypatch):
    monkeypatch.setenv("YELP_PIPELINE_RETENTION__RELEASES", "2")
    monkeypatch.setenv("YELP_PIPELINE_RETENTION__MODEL_VERSIONS", "1")
    monkeypatch.setenv("YELP_PIPELINE_LISTS__VARIETY", "0.1")
    second.ask("run", "--retrain", "--source", second.set_open(True, "a-new-business"))
    assert len(Release.all(second.home)) == 3

    monkeypatch.setenv("YELP_PIPELINE_RETENTION__GRACE_HOURS", "0")
    before = second.live.id
    monkeypatch.setenv("YELP_PIPELINE_LISTS__VARIETY", "0.2")
    second.ask("run", "--source", second.set_open(True, "another-new-business"))
    kept = Release.all(second.home)
    assert [each.id for each in kept] == [before, second.live.id]
    assert len([each for each in second.home.outputs.glob("snapshot-*") if each.is_dir()]) == 1
    with tracking(second.home) as store:
        versions = [each.number for each in Registry(store).versions("sentiment")]
    assert "1" not in versions
    assert {manifest_of(each)["model_versions"]["sentiment"] for each in kept} <= set(versions)
    assert second.ask("rollback")["release_id"] == before


def test_a_newer_format_is_refused(first):
    write_json(
        first.live.folder / "manifest.json", manifest_of(first.live) | {"format_version": 99}
    )
    for command in ("status", "run"):
        assert "format 99" in first.refuse(command)
