"""What is closed or blocked is never served, whichever release is live."""

import shutil

import pytest

from tests.scenario import FIRST_AS_OF
from yelp_pipeline.ingest import warehouse


def test_a_closure_applies_at_once_and_holds_through_a_rollback(second, first_release):
    [closed], user = first_release.most_listed(1), second.lists()[0][0]
    second.ask("ingest", "--source", second.set_open(False, closed))
    assert closed not in second.served()

    second.ask("rollback")
    assert closed not in second.served()
    assert len(second.lists()) == len(first_release.lists())
    query = "SELECT is_open, city FROM restaurants WHERE business_id = ?"
    [(is_open, city)] = second.live.connect().execute(query, [closed]).fetchall()
    assert not is_open
    for asked in [(user, "--city", city), ("--city", city)]:
        assert closed not in str(second.ask("recommend", *asked))

    second.ask("ingest", "--undo", 3)
    assert second.live.id == first_release.live.id


def test_a_closure_applies_while_a_rollback_holds_and_a_reopening_lifts_it(second, first_release):
    [closed] = first_release.most_listed(1)
    second.ask("rollback")
    assert not second.ask("run", "--source", second.set_open(False, closed))["live"]
    assert closed not in second.served()

    second.ask("ingest", "--source", second.set_open(True, closed))
    assert second.lists() == first_release.lists()


def test_a_closure_outlasts_the_warehouse(second, first_release):
    [closed] = first_release.most_listed(1)
    second.ask("run", "--source", second.set_open(False, closed))
    second.home.warehouse.unlink()

    second.ask("rollback", first_release.live.id)
    assert closed not in second.served()
    assert "warehouse" in second.refuse("status")


def test_closing_everything_waits_for_accept_and_then_serves_nothing(first):
    everything = first.set_open(False, *(row["business_id"] for row in first.rows("business")))
    before = first.live.id
    assert "--accept" in first.refuse("run", "--source", everything)
    assert first.live.id == before

    assert "Every restaurant in scope is closed" in first.refuse(
        "run", "--source", everything, "--accept"
    )
    assert first.served() == set()
    first.ask("ingest", "--undo", warehouse.state(first.home).batches[-1]["id"])
    assert first.ask("run")["release_id"] == before


@pytest.mark.parametrize(
    "lost", [["state"], ["journal.json"], ["state", "journal.json"], ["published", "state"]]
)
def test_no_loss_lifts_a_block(first, lost):
    first.ask("block", blocked := first.most_listed(1)[0])
    for path in (first.home.root / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    assert first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))["live"]
    assert blocked not in first.served()
    assert first.ask("status")["blocked"] == [blocked]


def test_a_block_leaves_the_age_of_the_lists_alone(first):
    built = first.ask("status")["live"]["created_at"]
    first.ask("block", *first.most_listed(1))
    assert first.ask("status")["live"]["created_at"] == built
