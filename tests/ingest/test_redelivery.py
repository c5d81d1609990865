"""A repeated file's closures apply, and its other rows wait for acceptance."""

import gzip
import json

from typer.testing import CliRunner

from yelp_pipeline.cli import app
from yelp_pipeline.ingest import delivery
from yelp_pipeline.ingest.report import Report


def flag(number, is_open):
    return {"business_id": f"b{number}", "is_open": is_open}


def test_a_repeated_closure_applies_and_can_be_undone(site):
    site.deliver([site.business(1), site.business(2)])
    closing = site.write("closing.json", [flag(1, 0)])
    site.ingest(closing)
    site.deliver([flag(1, 1)])
    reopened = site.tables()
    again = site.ingest(closing)
    assert again.changed and not again.skipped
    assert (site.state.closed, again.withheld_rows) == (["b1"], 0)
    assert site.ingest(closing).batch_id is None
    site.undo(again)
    assert site.tables() == reopened


def test_other_rows_are_counted_and_wait_for_acceptance(site):
    def ingest(*arguments):
        result = CliRunner().invoke(app, [*command, *arguments])
        assert result.exit_code == 0
        return result.stdout

    command = ["ingest", "--home", str(site.home.root), "--source", str(site.files / "first")]
    site.write("first/b.json", [site.business(1, is_open=0), site.business(2), site.business(3)])
    site.write("first/r.json", [site.review(1), site.review(2)])
    ingest()
    original = site.tables()
    edits = [flag(1, 1), flag(2, 0), {"business_id": "b3", "name": "New"}]
    site.deliver(edits, [{"review_id": "r1", "useful": 9}])
    assert "would change 3 of the stored rows" in ingest()
    assert site.state.closed == ["b1", "b2"]
    withheld = site.tables()
    assert (withheld["businesses"][2]["name"], withheld["reviews"][0]["useful"]) == ("New", 9)
    again = json.loads(ingest("--json"))
    assert (again["batch_id"], again["withheld_rows"]) == (None, 3)
    assert json.loads(ingest("--json", "--accept"))["batch_id"] == 4
    assert site.tables() == original
    assert json.loads(ingest("--json", "--accept"))["batch_id"] is None
    site.undo(Report(batch_id=4))
    assert site.tables() == withheld


def test_a_repeat_keeps_all_its_closures_when_the_first_delivery_is_undone(site):
    site.deliver([site.business(number, synthetic=True) for number in (1, 2, 3)])
    rows = [flag(1, 0), flag(2, 0), {"business_id": "b3", "name": "Old"}]
    rows = [row | {"synthetic": True} for row in rows]
    first = site.deliver(rows)
    site.deliver([rows[0] | {"is_open": 1}, rows[2] | {"name": "New"}])
    assert site.deliver(rows).withheld_rows == 1
    site.undo(first)
    assert site.state.closed == ["b1", "b2"]


def test_a_folder_that_grows_can_be_delivered_again(site):
    site.write("b.json", [site.business(1, is_open=0)])
    site.ingest(site.files)
    site.write("a.json", [flag(1, 1)])
    site.ingest(site.files)
    assert site.ingest(site.files, accept=True).batch_id is None
    assert site.state.closed == []


def test_an_archive_is_opened_again_only_if_its_rows_have_changed(site, monkeypatch):
    monkeypatch.setattr(delivery, "MIN_CACHED_BYTES", 0)
    row = json.dumps(site.business(1, is_open=0))
    archive = site.write("b.json.gz", gzip.compress(row.encode()))
    site.ingest(archive)
    site.deliver([site.business(1, is_open=0), site.business(2)])
    site.deliver([flag(2, 0)])
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "Unpacker", None)
        assert site.ingest(archive).skipped == {"b.json": "seen before"}
    site.deliver([flag(1, 1)])
    assert site.ingest(archive).changed
    assert site.state.closed == ["b1", "b2"]


def test_a_file_whose_rows_were_changed_back_makes_no_batch(site):
    rows = [site.business(1)]
    site.deliver(rows)
    site.deliver([flag(1, 0)])
    site.deliver([flag(1, 1)])
    before = site.state
    report = site.deliver(rows, accept=True)
    assert (report.batch_id, report.withheld_rows, site.state) == (None, 0, before)
