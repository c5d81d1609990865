import shutil

import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import AuditFailed
from yelp_pipeline.release.audit import audit
from yelp_pipeline.release.reader import Release

ONE_ROW = "WHERE rank = 3 AND user_id = (SELECT min(user_id) FROM published.review_scores)"
SWAP = f"UPDATE lists AS row SET business_id = ({{}} LIMIT 1) {ONE_ROW}"
FAULTS = {
    "Every list is full": "DELETE FROM lists WHERE user_id = (SELECT min(user_id) FROM lists)",
    "repeats": SWAP.format(
        "SELECT business_id FROM lists WHERE user_id = row.user_id AND rank = 1"
    ),
    "known and open": SWAP.format(
        "SELECT business_id FROM published.restaurants WHERE NOT is_open"
    ),
    "has reviewed": SWAP.format(
        "SELECT business_id FROM published.review_scores WHERE user_id = row.user_id"
    ),
    "finite": f"UPDATE lists SET score = 'nan' {ONE_ROW}",
    "reason": f"UPDATE lists SET reason = NULL {ONE_ROW}",
    "without a gap": f"UPDATE lists SET rank = 11 {ONE_ROW}",
}


def draft_of(scenario, folder, change):
    shutil.copytree(scenario.live.folder, folder)
    connection = scenario.live.connect()
    connection.execute(f"CREATE TEMP TABLE lists AS FROM recommendations; {change}")
    sql.write_parquet(connection, "FROM lists", folder / "recommendations.parquet")
    return Release(folder)


@pytest.mark.parametrize("check", FAULTS)
def test_one_faulty_list_fails_the_audit_even_when_accepted(first_release, tmp_path, check):
    draft = draft_of(first_release, tmp_path / "draft", FAULTS[check])
    with pytest.raises(AuditFailed, match=check):
        audit(draft, None, first_release.settings, tmp_path / "report", accept=True)


def test_a_blocked_restaurant_fails_the_audit(first_release, tmp_path):
    draft = first_release.live
    draft.manifest.blocked = [first_release.lists()[0][2]]
    with pytest.raises(AuditFailed, match="is blocked"):
        audit(draft, None, first_release.settings, tmp_path)


def test_a_jump_in_fallbacks_fails_unless_accepted(first_release, tmp_path):
    draft = draft_of(first_release, tmp_path / "draft", "UPDATE lists SET source = 'popular'")
    arguments = draft, first_release.live, first_release.settings, tmp_path / "report"
    with pytest.raises(AuditFailed, match="popular list"):
        audit(*arguments)
    assert audit(*arguments, accept=True).figures["churn"] == 0
