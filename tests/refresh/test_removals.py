"""Deletions and dismissals reach the live release at once, and whichever goes live later."""

from typer.testing import CliRunner

from tests.scenario import FIRST_AS_OF, write_tables
from yelp_pipeline.cli import app
from yelp_pipeline.release.reader import TABLES
from yelp_pipeline.web.cached_release import CachedRelease

QUOTED = """SELECT review_id, quote, business_id FROM restaurant_aspects
    WHERE review_id IS NOT NULL ORDER BY length(quote) DESC, review_id LIMIT 1"""
CITED = """SELECT user_id, review_id, name FROM recommendations JOIN review_scores USING (user_id)
    JOIN restaurants ON restaurants.business_id = review_scores.business_id
    WHERE contains(reason, '; like ' || name || ',')
    QUALIFY count(DISTINCT review_id) OVER (PARTITION BY user_id, name) = 1 ORDER BY ALL LIMIT 1"""


def list_of(scenario, user_id):
    return [row[2] for row in scenario.lists() if row[0] == user_id]


def mentions(scenario, *ids):
    """The published tables that have any of the ids."""
    query = "FROM {} AS row WHERE regexp_matches(row::VARCHAR, ?) LIMIT 1"
    live, pattern = scenario.live.connect(), "|".join(ids)
    return {each for each in TABLES if live.execute(query.format(each), [pattern]).fetchall()}


def test_they_apply_at_once_to_a_refresh_and_through_a_rollback_until_undone(first):
    original, live = first.live.id, first.live.connect()
    [(quoted, quote, place)] = live.sql(QUOTED).fetchall()
    [(user, cited, name)] = live.sql(CITED).fetchall()
    deleted = next(each for each in first.most_listed(2) if each != place)
    dismissed = list_of(first, user)[:8]
    search = ["similar", "review", "--home", str(first.home.root), "--json", "--top=500", quote]
    assert quoted in CliRunner().invoke(app, search).stdout
    tables = {
        "reviews": [{"review_id": each, "deleted": True} for each in (quoted, cited)],
        "businesses": [{"business_id": deleted, "deleted": True}],
        "dismissals": [{"user_id": user, "business_id": b, "dismissed": True} for b in dismissed],
    }

    def check():
        assert mentions(first, quoted, cited, deleted) == set()
        assert quoted not in CliRunner().invoke(app, search).stdout
        page = CachedRelease(first.live.folder, first.settings)
        assert not page.query("FROM businesses WHERE business_id = ?", deleted)
        assert not page.query("FROM reviews WHERE review_id = ?", quoted)
        nearby = first.ask("recommend", "--top", 50, "--within-km", 500, "--", user)
        assert not {row["business_id"] for row in nearby["recommendations"]} & {*dismissed, deleted}
        listed, shown = list_of(first, user), first.ask("recommend", "--", user)["recommendations"]
        assert len(listed) == 10 and not {*listed} & {*dismissed}
        assert [row["business_id"] for row in shown] == listed
        assert f"like {name}," not in str([shown, [row for row in first.lists() if row[0] == user]])

    batch = first.ask("ingest", "--source", write_tables(first.root / "flags", tables))["batch_id"]
    check()
    first.ask("run", "--source", first.batch(FIRST_AS_OF, "2021-07-05"))
    check()
    assert {row[5] for row in first.lists() if row[0] == user} == {"personal"}
    # The snapshot lacks what was deleted, and the dismissals needed no second writing.
    manifest = first.live.manifest
    assert (manifest.variant_of, manifest.deleted, manifest.excluded_rows.reviews) == (None, [], 0)
    first.ask("rollback", original)
    check()
    first.ask("ingest", "--undo", batch)
    assert first.live.id == original


def test_a_business_without_a_review_can_be_blocked(first):
    row = first.rows("business")[0] | {"business_id": "new", "name": "Just Opened"}
    assert "no restaurant new" in first.refuse("block", "new")
    first.ask("ingest", "--source", write_tables(first.root / "new", {"business": [row]}))
    first.ask("block", "new")
    assert first.live.excluded == ["new"]
