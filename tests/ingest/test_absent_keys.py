"""A key that a row leaves out keeps its stored value, and only an explicit value reopens."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from yelp_pipeline.ingest.readers import HEAD_ROWS

CHOICES = {
    "name": ["A", "B", None],
    "city": ["X", "Y", None],
    "categories": [["Bars"], ["Cafes"], None],
    "is_open": [True, False, None],
}


@pytest.mark.parametrize("as_array", [False, True])
def test_a_rename_beside_a_closure_reopens_nothing(site, as_array):
    site.deliver([site.business(1), site.business(2, is_open=0)])
    rows = [{"business_id": "b1", "Open": 0}, {"business_id": "b2", "name": "New", "city": None}]
    site.deliver(json.dumps(rows) if as_array else ["", "broken", *rows])
    assert site.rows("SELECT name, city, is_open FROM businesses ORDER BY business_id") == [
        {"name": "Diner 1", "city": "Ashford", "is_open": False},
        {"name": "New", "city": None, "is_open": False},
    ]


@pytest.mark.parametrize("kind", ["json", "csv", "parquet"])
def test_no_empty_or_unreadable_value_reopens(site, kind):
    values = [None, "", " ", "None", "NaN", "maybe", "1"]
    site.deliver([site.business(number, is_open=0) for number in range(len(values))])
    rows = [{"business_id": f"b{n}", "is_open": value} for n, value in enumerate(values)]
    text = "business_id,is_open\n" + "".join(f"b{n},{v or ''}\n" for n, v in enumerate(values))
    path = site.write(f"update.{kind}", text if kind == "csv" else rows)
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    [file] = site.ingest(path).files
    assert (file.updated, file.unchanged, file.quarantined) == (1, 5, 1)
    assert site.column("SELECT business_id FROM businesses WHERE is_open IS NOT false") == ["b6"]


def test_a_required_value_may_be_left_out_of_an_update_but_not_cleared(site):
    first = site.deliver([site.review(1), site.review(2)])
    updates = [{"review_id": "r1", "useful": 7}, {"review_id": "r2", "stars": None}]
    [file] = site.deliver([site.review(3), *updates, {"review_id": "r4", "useful": 1}]).files
    assert file.reasons == {"stars is missing": 1, "user_id is missing": 1}
    assert site.column("SELECT [stars, useful] FROM reviews ORDER BY review_id") == [
        [2, 7],
        [3, 0],
        [4, 0],
    ]
    site.undo(first)
    assert site.column("SELECT review_id FROM reviews") == ["r3"]


def test_a_quarantined_row_completes_no_other(site):
    rows = [site.review(1), site.review(2, stars=None), {"review_id": "r2", "stars": 3}]
    assert site.deliver(rows).files[0].reasons == {"stars is missing": 1, "user_id is missing": 1}


def test_users_and_tips_keep_absent_keys_too(site):
    tip = {"user_id": "u1", "business_id": "b1", "text": "Go early.", "date": "2020-01-01"}
    user = {"user_id": "u1", "name": "Al", "fans": 2, "useful": 3, "friends": "u2"}
    site.deliver([user], [tip | {"compliment_count": 4}])
    others = [{"user_id": f"v{n}", "fans": 1, "votes": {"useful": 1}} for n in range(HEAD_ROWS)]
    site.deliver([*others, {"user_id": "u1", "name": None}], [tip, tip | {"text": "x", "likes": 1}])
    assert site.rows("SELECT name, fans, useful, friends FROM users WHERE user_id = 'u1'") == [
        {"name": None, "fans": 2, "useful": 3, "friends": ["u2"]}
    ]
    assert site.column("SELECT compliment_count FROM tips ORDER BY ALL") == [1, 4]


def merged(batches):
    stored = {}
    for row in (row for rows in batches for row in rows):
        given = {key: value for key, value in row.items() if (key, value) != ("is_open", None)}
        stored[row["business_id"]] = stored.get(row["business_id"], dict.fromkeys(CHOICES)) | given
    return [stored[key] for key in sorted(stored)]


@pytest.mark.parametrize("seed", range(3))
def test_rows_with_any_keys_merge_and_undo_in_any_order(site, seed):
    chance, in_force = random.Random(seed), []
    query = f"SELECT business_id, {', '.join(CHOICES)} FROM businesses ORDER BY business_id"
    for _ in range(5):
        rows = [
            {"business_id": f"b{chance.randrange(9)}"}
            | {key: chance.choice(CHOICES[key]) for key in CHOICES if chance.random() < 0.5}
            for _ in range(12)
        ]
        in_force.append((site.deliver(rows), rows))
        assert site.rows(query) == merged(rows for _, rows in in_force)
    while in_force:
        site.undo(in_force.pop(chance.randrange(len(in_force)))[0])
        assert site.rows(query) == merged(rows for _, rows in in_force)
    assert site.rows("FROM history.absent_columns") == []
