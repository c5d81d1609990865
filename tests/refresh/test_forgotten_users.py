"""Nothing of a forgotten user is in the live release or a look-up."""

import json

import pytest

from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.refresh.operations import apply_closures
from yelp_pipeline.web.cached_release import CachedRelease, NotFound
from yelp_pipeline.web.users import describe_user

QUOTED = """SELECT user_id, review_id, quote FROM restaurant_aspects
    JOIN review_scores USING (review_id) ORDER BY length(quote) DESC, review_id LIMIT 1"""
PICK = """SELECT recommendations.user_id, business_id, friend.user_id
    FROM published.recommendations JOIN users USING (user_id) JOIN '{}' USING (user)
    JOIN users AS friend ON friend.user = friend SEMI JOIN published.review_scores AS liked
    ON liked.user_id = friend.user_id AND liked.business_id = recommendations.business_id
    WHERE source = 'friends' ORDER BY ALL LIMIT 1"""


def test_a_forgotten_user_has_no_list_review_quote_or_friends_pick(second):
    before = CachedRelease(second.live.folder, second.settings)
    [(author, review_id, _)] = second.live.connect().sql(QUOTED).fetchall()
    friends = before.lookup("snapshot") / "friends.parquet"
    [(newcomer, picked, friend)] = before.connection.sql(PICK.format(friends)).fetchall()
    lists, gone = second.lists(), {author, friend}

    Forgotten.record(second.home, gone)
    assert "`forget`" in second.refuse("status")
    apply_closures(second.settings)
    assert "forgotten" in second.refuse("diff", f"--user={author}")
    pairs = (json.dumps({"user_id": each, "business_id": picked}) for each in (author, "nobody"))
    answers = second.invoke("predict", "rating", "-", input="\n".join(pairs)).stdout.splitlines()
    [theirs, strangers] = (json.loads(each)["predicted_stars"] for each in answers)
    assert theirs == strangers

    for command in (None, "rollback"):
        if command:
            second.ask(command)
        live = second.live.connect()
        for table in ("recommendations", "review_scores"):
            assert not gone & set(live.sql(f"SELECT user_id FROM {table}").df()["user_id"])
        assert not live.execute(
            "FROM restaurant_aspects WHERE review_id = ?", [review_id]
        ).fetchall()
        assert author not in second.live.manifest.model_dump_json()
        assert "does not know" in second.refuse("recommend", "--", author)
        with pytest.raises(NotFound):
            describe_user(CachedRelease(second.live.folder, second.settings), author)
        if not command:
            after = second.lists()
            assert (newcomer, picked, "friends") not in {(row[0], row[2], row[5]) for row in after}
            assert len(after) == len([row for row in lists if row[0] not in gone])
            personal = [row for row in lists if row[5] == "personal" and row[0] not in gone]
            assert personal == [row for row in after if row[5] == "personal"]
