"""Look-ups in a release whose recommender is the real ranker."""

from dataclasses import replace

import numpy as np
import pytest

from yelp_pipeline.core import sql
from yelp_pipeline.recommend.lookup import Lookup, index
from yelp_pipeline.recommend.lookup.query import BadQuery, Query
from yelp_pipeline.recommend.recommenders.on_request import VISITOR, RequestContext
from yelp_pipeline.release.reader import Release

NONE = np.empty(0, int)


@pytest.fixture(scope="module")
def lookup(published_home):
    return Lookup(Release.live(published_home.paths))


@pytest.fixture(scope="module")
def ask(lookup):
    return lambda **options: lookup.answer(Query.parse(**options))["recommendations"]


@pytest.fixture(scope="module")
def query(lookup):
    return lambda text, *values: sql.records(lookup.published.connection, text, values)


@pytest.fixture(scope="module")
def regulars(query):
    """Users with many reviews, all in the largest metro."""
    rows = query("""SELECT user_id FROM review_scores JOIN restaurants USING (business_id)
        GROUP BY ALL HAVING max(metro) = 0 ORDER BY count(*) DESC, user_id LIMIT 5 OFFSET 10""")
    return [row["user_id"] for row in rows]


@pytest.fixture(scope="module")
def places(query):
    """The open restaurants of the largest metro, from south to north."""
    return query(
        "FROM restaurants WHERE is_open AND metro = 0 AND latitude > -90 ORDER BY latitude"
    )


def ids(rows):
    return [row["business_id"] for row in rows]


def test_a_fresh_ranking_has_the_published_scores_stars_and_reasons(ask, regulars):
    cited = 0
    for user_id in regulars:
        published, fresh = ask(user_id=user_id), ask(user_id=user_id, exclude="none", top=100)
        assert ids(fresh)[0] == ids(published)[0]
        for row in published:
            again = fresh[ids(fresh).index(row["business_id"])] | {"rank": row["rank"]}
            assert list(again) == list(row)
            assert again == row | {
                name: pytest.approx(row[name], abs=1e-4) for name in ("score", "predicted_stars")
            }
            cited += "which you gave" in row["reason"]
    assert cited


def test_a_longer_list_begins_with_the_published_one_and_extends_a_shorter(ask, query, regulars):
    [friendly] = query("SELECT min(user_id) AS id FROM recommendations WHERE source = 'friends'")
    for user_id in regulars[0], friendly["id"]:
        lists = [ask(user_id=user_id, top=top) for top in (3, None, 14, 25)]
        assert [len(rows) for rows in lists] == [3, 10, 14, 25]
        assert all(rows == lists[-1][: len(rows)] for rows in lists)
        assert len(set(ids(lists[-1]))) == lists[-1][-1]["rank"] == 25
    assert ask(user_id=friendly["id"], exclude="none")[0]["source"] == "friends"


def test_a_filter_ranks_everything_that_passes_it(ask, query, regulars, lookup):
    user_id = regulars[0]
    passing = query(
        """FROM restaurants WHERE is_open AND metro = 0 AND price <= 2
        AND business_id NOT IN (SELECT business_id FROM review_scores WHERE user_id = ?)""",
        user_id,
    )
    wanted = sorted({name for row in passing for name in row["categories"]} - {"Restaurants"})[:8]
    expected = {row["business_id"] for row in passing if {*wanted} & {*row["categories"]}}
    left_out = expected.pop()

    rows = ask(user_id=user_id, category=wanted, max_price=2, exclude=[left_out], top=100)

    # The user's other metros follow when the home metro has nothing left.
    rows = [row for row in rows if row["metro_name"] == passing[0]["metro_name"]]
    assert sorted(ids(rows)) == sorted(expected) and len(rows) > 3
    assert {row["source"] for row in rows} == {"personal"}
    is_low = [row["predicted_stars"] < lookup.release.list_rules.min_stars for row in rows]
    assert is_low == sorted(is_low)
    assert rows[0]["score"] == max(row["score"] for row in rows[: is_low.count(False)])


def test_only_a_category_lifts_the_risk_penalty(ask, regulars):
    scores = [
        {row["business_id"]: row["score"] for row in ask(user_id=regulars[0], top=100, **options)}
        for options in ({"category": "Restaurants"}, {"exclude": "none"})
    ]
    rises = [scores[0][each] - scores[1][each] for each in scores[0].keys() & scores[1].keys()]
    assert min(rises) > -1e-4 and max(rises) > 0.5


def test_a_distance_without_a_place_is_from_the_users_visits(ask, query, regulars):
    visited = query(
        """SELECT latitude, longitude FROM review_scores JOIN restaurants USING (business_id)
        WHERE user_id = ? AND latitude IS NOT NULL""",
        regulars[0],
    )
    rows = ask(user_id=regulars[0], within_km=3, top=100)
    assert rows and all(row["distance_km"] <= 3 for row in rows)
    for place in visited:
        near = place["latitude"], place["longitude"]
        assert set(ids(ask(user_id=regulars[0], near=near, within_km=2.9))) <= set(ids(rows))


def test_a_position_draws_the_list_towards_it_and_is_no_sort_by_distance(ask, places, regulars):
    ends = [(row["latitude"], row["longitude"]) for row in (places[0], places[-1])]
    for user_id in None, "signed-up-today", regulars[0]:
        south, north = (ask(user_id=user_id, near=end) for end in ends)
        latitudes = [np.mean([row["latitude"] for row in rows]) for rows in (south, north)]
        assert latitudes[0] < latitudes[1]
        distances = [row["distance_km"] for row in south]
        assert distances != sorted(distances)


def test_likes_give_a_visitor_a_list_of_their_own(ask, places, lookup):
    south, north = (ask(like=ids(likes), top=100) for likes in (places[:3], places[-3:]))
    assert ids(south)[:10] != ids(north)[:10] and not {*ids(south)} & {*ids(places[:3])}
    reasons = " ".join(row["reason"] for row in south + north)
    assert "which you picked" in reasons and "which you gave" not in reasons
    assert lookup.answer(Query.parse(user_id="new", like=ids(places[:1])))["visitor"]
    with pytest.raises(BadQuery, match="restaurant with the id 'x'"):
        ask(like="x")


def test_a_traveller_keeps_their_taste_and_a_visitor_has_nobodys(lookup, regulars):
    ranker = lookup.ranker.source._recommender
    away = ranker.state.restaurants.catalogue(1)[:1]
    home = RequestContext(lookup.ranker.users.find(regulars[0]).number, 0, True, NONE, NONE)
    abroad = replace(home, metro=1, is_home=False, area=away)
    here, there, visitor = (
        {name: users for name, (users, _) in ranker.scorer(each).batch.embedding_pairs.items()}
        for each in (home, abroad, replace(abroad, user=VISITOR))
    )
    for name in "text/itself", "categories/itself", "attributes/itself":
        assert here[name].any() and np.allclose(here[name], there[name])
    assert not there["visitors/rank_20/itself"].any()
    assert not any(vector.any() for vector in visitor.values())


@pytest.mark.parametrize("batch_rows", [7, 10, 128])
def test_the_index_gives_the_published_rows(lookup, query, monkeypatch, batch_rows):
    monkeypatch.setattr(index, "BATCH_ROWS", batch_rows)
    monkeypatch.setattr(index, "ROWS_AT_ONCE", 3 * batch_rows)
    built = index.ListIndex.build(lookup.release, lambda: True)
    users = [row["user_id"] for row in query("SELECT DISTINCT user_id FROM recommendations")]
    for user_id in [*sorted(users)[:15], max(users), "", "~", "é"]:
        expected = lookup.published.rows(user_id)
        assert [list(row.items()) for row in built.rows(user_id)] == [
            list(row.items()) for row in expected
        ]
    assert index.ListIndex.build(lookup.release, lambda: False) is None
