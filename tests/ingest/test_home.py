"""Ingest in a home that is damaged, moved, oddly named, or from an earlier version."""

import json
import shutil

import duckdb
import pytest

from yelp_pipeline.core.errors import PipelineError, Unavailable
from yelp_pipeline.core.files import checksum
from yelp_pipeline.ingest import delivery, locking, warehouse
from yelp_pipeline.ingest.inbox import take_inbox
from yelp_pipeline.ingest.report import Report
from yelp_pipeline.ingest.tables import FLAG_TABLES

DAMAGE = {
    "empty": lambda text: "",
    "truncated": lambda text: text[: len(text) // 2],
    "a list": lambda text: "[1]",
    "other values": lambda text: json.dumps(
        {key: value if key == "signature" else [7] for key, value in json.loads(text).items()}
    ),
}


def contents(folder):
    return {path: checksum(path) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_files_are_rebuilt(site, monkeypatch, damage):
    monkeypatch.setattr(delivery, "MIN_CACHED_BYTES", 0)
    source = site.write("first.json", [site.business(1, is_open=0)])
    site.ingest(source)
    before = site.state
    for name in "checksums.json", "last_batch.json", "warehouse.json":
        path = site.home.state / name
        path.write_text(DAMAGE[damage](path.read_text()))
    assert site.state == before
    assert site.ingest(source).batch_id is None
    assert site.deliver([site.review(1)]).batch_id == 2


def test_a_busy_warehouse_without_a_summary_does_not_pass_for_an_empty_one(site, monkeypatch):
    monkeypatch.setattr(locking, "ATTACH_WAIT_SECONDS", 0)
    site.deliver([site.business(1, is_open=0)])
    (site.home.state / "warehouse.json").unlink()
    with locking.read_write_lock(site.home, write=True, seconds=0), pytest.raises(Unavailable):
        warehouse.state(site.home)


def test_no_batch_number_is_reused_after_state_is_lost(site):
    site.deliver([site.review(1)])
    site.undo(site.deliver([site.review(2)]))
    shutil.rmtree(site.home.state)
    assert site.deliver([site.review(3)], replace=True).batch_id == 3
    for folder in site.home.state, site.home.validation:
        shutil.rmtree(folder)
    site.home.warehouse.unlink()
    assert site.deliver([site.review(4)]).batch_id == 4


def test_a_folder_with_other_files_is_left_alone(site):
    (site.home.scratch / "ingest").mkdir(parents=True)
    (site.home.scratch / "ingest/notes.txt").write_text("mine")
    before = sorted(site.home.root.rglob("*"))
    for action in site.deliver, lambda _: take_inbox(site.settings), lambda _: site.undo(Report(1)):
        with pytest.raises(PipelineError, match="not a home"):
            action([site.review(1)])
    assert sorted(site.home.root.rglob("*")) == before


def test_a_copy_at_an_odd_path_works_and_leaves_the_original_alone(site, new_site):
    site.deliver([site.business(1)])
    replacement = site.deliver([site.business(2)], replace=True)
    copy = new_site(home="a%20b ?c=d #e [1] it's", inbox_quiet_seconds=0)
    shutil.copytree(site.home.root, copy.home.root)
    original = contents(site.home.root)
    copy.files = copy.home.inbox
    copy.write("closing.csv", "business_id,is_open\nb2,0\n")
    closing = take_inbox(copy.settings)
    assert copy.state.closed == ["b2"] and closing.data_docs.is_relative_to(copy.home.root)
    copy.undo(copy.deliver([copy.review(1)], replace=True))
    copy.undo(closing)
    copy.undo(replacement)
    assert copy.column("SELECT business_id FROM businesses") == ["b1"]
    assert contents(site.home.root) == original


def downgrade(path, version):
    with duckdb.connect(path) as connection:
        for table in FLAG_TABLES:
            connection.execute(f"DROP TABLE {table}; DROP TABLE history.{table}")
        connection.execute("DROP TABLE ledger.inherited_removals")
        if version == 1:
            connection.execute("DROP TABLE history.absent_columns")
            connection.execute("DROP TABLE ledger.inherited_closures")
        connection.execute("UPDATE ledger.format SET version = ?", [version])


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_format_is_read_as_it_is_and_upgraded_by_the_first_write(site, version):
    site.deliver([site.business(1), site.business(2)], [site.review(1)])
    closing = site.deliver([{"business_id": "b1", "is_open": 0}])
    first = site.state
    replacement = site.deliver([site.business(3, is_open=0)], [site.review(2)], replace=True)
    for path in site.home.warehouse, replacement.replaced:
        downgrade(path, version)
    old = checksum(site.home.warehouse)
    with warehouse.reading(site.home) as connection:
        closed = ["b3"] if version == 1 else ["b1", "b3"]
        assert (site.state.closed, checksum(site.home.warehouse)) == (closed, old)
        assert not connection.execute("FROM removals").fetchall()
    site.undo(site.deliver([{"business_id": "b3", "name": "New", "deleted": True}]))
    assert site.column("FROM ledger.format") == [3]
    assert site.undo(replacement).digest == first.digest
    assert site.undo(closing).closed == []
