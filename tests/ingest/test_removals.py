"""Deletions and dismissals, from a file to the copy that releases are checked against."""

import json

import pandas as pd
import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.ingest.errors import NeedsAcceptance, Refused
from yelp_pipeline.ingest.readers import HEAD_ROWS
from yelp_pipeline.ingest.removals import stored_removals


def removed(site):
    """Such as `r1`, `b1` or `u1 b1`."""
    assert site.state
    query = "SELECT concat_ws(' ', review_id, user_id, business_id) FROM"
    return {
        each for (each,) in sql.connect().sql(f"{query} {stored_removals(site.home)}").fetchall()
    }


def delete(key, deleted=True):
    return {"review_id" if key[0] == "r" else "business_id": key, "deleted": deleted}


def dismiss(user, business, dismissed=True):
    return {"user_id": user, "business_id": business, "dismissed": dismissed}


@pytest.fixture
def export(site):
    tables = [site.business(number) for number in (1, 2, 3)], [site.review(n) for n in (1, 2, 3)]
    site.deliver(*tables)
    return tables


def test_flags_hold_against_older_exports_and_a_replace_until_false_or_an_undo(site, export):
    before, rows = site.state, site.tables()
    dismissing = site.deliver([dismiss("u1", "b2"), dismiss("u2", "b2"), dismiss("u2", "b2", 0)])
    assert dismissing.changed and site.state.digest == before.digest
    deleting = site.deliver([delete("r1"), delete("r9")], [delete("b3")])
    assert deleting.unmatched_flags == {"deleted_reviews": 1} and "Check the ids" in str(deleting)
    everything = {"u1 b2", "r1", "r9", "b3"}
    assert removed(site) == everything and site.state.digest != before.digest

    older = site.deliver(*(table[::-1] for table in export))
    assert removed(site) == everything and not older.changed and site.tables() == rows
    site.home.removals.write_bytes(b"damaged")
    assert removed(site) == everything

    replacement = site.deliver(*export, replace=True)
    assert removed(site) == everything
    restoring = site.deliver([dismiss("u1", "b2", False)], [site.review(1, deleted=False)])
    assert removed(site) == {"r9", "b3"}
    site.undo(restoring)
    assert removed(site) == everything

    site.undo(replacement)
    site.undo(deleting)
    assert removed(site) == {"u1 b2"} and site.state.digest == before.digest
    site.undo(dismissing)
    assert removed(site) == set() and site.state.contents == before.contents


def test_flags_among_whole_rows_are_found_anywhere_in_the_file(site, export):
    rows = [site.review(number) for number in range(10, HEAD_ROWS + 20)]
    rows += [site.review(4, deleted=True), delete("r1"), delete("r8"), site.review(5, deleted="?")]
    rows += [delete("r2"), site.review(2, deleted=False), site.review(6, deleted=False)]
    first = site.deliver(rows, [site.business(4), delete("b3") | {"date": "2020-01-01"}])
    assert removed(site) == {"r4", "r1", "r8", "b3"}
    assert (first.files[0].deleted, first.files[0].quarantined) == (3, 1)
    assert site.rows("SELECT position, reason FROM quarantine") == [
        {"position": len(rows) - 3, "reason": "deleted is not true, false, 1 or 0"}
    ]
    stored = site.column("SELECT review_id FROM reviews WHERE len(review_id) = 2 ORDER BY 1")
    assert stored == ["r1", "r2", "r3", "r4", "r6"]

    site.deliver([site.review(1, useful=7, deleted=True)])
    site.undo(first)
    assert removed(site) == {"r1"}


def test_every_format_can_delete_and_dismiss(site, export):
    site.write("all/a.csv", "Review ID,Deleted,Why\nr1,TRUE,spam\nr2,0,\n")
    site.write("all/b.tsv", "business_id\tname\tdeleted\nb1\tNew\t\nb2\tOld\t1\n")
    site.write("all/c.json", json.dumps([dismiss("u1", "b1")]))
    site.write("all/d.csv", "userId;businessId;dismissed;date\nu2;b1;true;2020-01-01\n")
    pd.DataFrame([dismiss("u3", "b1")]).to_parquet(site.files / "all/e.parquet")
    pd.DataFrame([delete("r3")]).to_parquet(site.files / "all/f.parquet")
    site.ingest(site.files / "all")
    assert removed(site) == {"r1", "b2", "u1 b1", "u2 b1", "u3 b1", "r3"}


def test_a_repeated_file_dismisses_again_but_takes_back_only_when_accepted(site, export):
    dismissing = site.write("both/1.json", [dismiss("u1", "b2")])
    taking_back = site.write("both/2.json", [dismiss("u1", "b2", False)])
    site.ingest(site.files / "both")
    assert not site.ingest(site.files / "both").changed
    site.ingest(dismissing)
    assert site.ingest(taking_back).withheld_rows == 1 and removed(site) == {"u1 b2"}
    site.ingest(taking_back, accept=True)
    assert removed(site) == set()


def test_a_large_share_waits_for_accept(site):
    businesses = [site.business(number) for number in range(1, 31)]
    site.deliver(businesses, [site.review(number) for number in range(40)])
    many = [delete(f"r{number}") for number in range(11)]
    for rows in many, [delete("b1")], [delete(f"b{number}") for number in range(2, 14)]:
        with pytest.raises(NeedsAcceptance, match=r"(delete|remove) \d+ of the \d+ "):
            site.deliver(rows)
    assert removed(site) == set()
    site.deliver(many, accept=True)
    site.deliver([delete("r20")])
    assert len(removed(site)) == 12


def test_a_file_cannot_delete_users_or_a_business_in_place_of_its_review(site):
    with pytest.raises(Refused, match="not clear what"):
        site.deliver([{"id": "r1", "business_id": "b1", "deleted": True}])
    with pytest.raises(Refused, match="forget"):
        site.deliver([{"user_id": "u1", "deleted": True}])
