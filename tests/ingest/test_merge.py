"""Merging and undoing, against a few lines of Python that say what they should give."""

import random
from collections import Counter

import pytest

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.resources import limits

REQUIRED = ["user_id", "business_id", "stars", "date"]
OPTIONAL = ["useful", "funny", "text"]
SELECT = (
    f"SELECT review_id, {', '.join(REQUIRED[:3] + OPTIONAL)}, date::VARCHAR AS date FROM reviews"
)


def random_file(chance, site):
    """Few ids and values, so that rows often repeat and replace each other. The first is good."""
    columns = chance.sample(OPTIONAL, chance.randint(1, 3))
    whole = chance.random() < 0.7
    rows = []
    for number in [0, *chance.choices(range(8), k=chance.randint(1, 9))]:
        values = site.review(
            number, useful=chance.choice([0, 0, 1, None]), funny=chance.choice([0, 0, 2])
        )
        if rows and chance.random() < 0.15:
            rows.append(chance.choice(['{"broken', {"review_id": None, columns[0]: 1}]))
        else:
            rows.append({name: values[name] for name in ["review_id", *columns, *REQUIRED * whole]})
    return rows


def apply(stored, rows):
    counts = Counter()
    for row in rows:
        key = isinstance(row, dict) and row["review_id"]
        if not key or (key not in stored and "stars" not in row):
            counts["quarantined"] += 1
            continue
        merged = stored.get(key, dict.fromkeys(OPTIONAL)) | row
        counts[
            "new" if key not in stored else "unchanged" if merged == stored[key] else "updated"
        ] += 1
        stored[key] = merged
    return counts


def expected(batches):
    stored = {}
    for files in batches:
        for rows in files:
            apply(stored, rows)
    return stored


def held(site):
    rows = site.rows(SELECT)
    assert len(rows) == len({row["review_id"] for row in rows})
    return {row["review_id"]: row for row in rows}


@pytest.mark.parametrize("seed", range(4))
def test_accounting_and_undo_in_any_order(site, seed):
    chance, stored, in_force = random.Random(seed), {}, []
    for number in range(4):
        files = [random_file(chance, site) for _ in range(chance.randint(1, 2))]
        if not number:
            files.insert(0, [site.review(0)])
        report = site.deliver(*files)
        for rows, file in zip(files, report.files, strict=True):
            counts = {n: getattr(file, n) for n in ("new", "updated", "unchanged", "quarantined")}
            assert Counter(counts) == apply(stored, rows)
            assert file.read == len(rows) == sum(counts.values())
        assert held(site) == stored
        in_force.append((report, files))
    quarantined = sum(file.quarantined for report, _ in in_force for file in report.files)
    assert site.column("SELECT count(*) FROM quarantine") == [quarantined]
    while in_force:
        report, _ = in_force.pop(chance.randrange(len(in_force)))
        site.undo(report)
        assert held(site) == expected(files for _, files in in_force)
    assert site.state is None
    assert site.rows("FROM quarantine", "FROM history.reviews", "FROM history.repeats") == [[]] * 3


@pytest.mark.parametrize("seed", range(2))
def test_one_load_several_batches_and_repeats_give_the_same_tables(new_site, seed):
    chance, once, split = random.Random(seed), new_site(), new_site()
    rows = [once.review(chance.randrange(20), useful=chance.randrange(3)) for _ in range(40)]
    tips = [{k: row[k] for k in ("user_id", "business_id", "text", "date")} for row in rows]
    once.deliver(rows, tips)
    cut = chance.randrange(1, 40)
    for part in slice(cut), slice(cut, None):
        split.deliver(rows[part], tips[part])
        assert split.deliver(rows[part], tips[part]).batch_id is None
    # A blank line makes it a file that has not been seen.
    assert not split.deliver([*rows[cut:], ""], [*tips, ""]).changed
    assert split.tables() == once.tables()
    assert split.state.digest == once.state.digest


def test_a_closure_keeps_the_other_columns_and_undo_gives_the_digest_back(site):
    first = site.deliver([site.business(1), site.business(2)])
    before = site.tables(), site.state.digest
    closure = site.deliver([{"business_id": "b1", "open": False}])
    assert closure.changed
    assert site.rows("SELECT name, is_open, batch_id FROM businesses ORDER BY name") == [
        {"name": "Diner 1", "is_open": False, "batch_id": closure.batch_id},
        {"name": "Diner 2", "is_open": True, "batch_id": first.batch_id},
    ]
    site.undo(closure)
    assert (site.tables(), site.state.digest) == before
    with pytest.raises(PipelineError, match=r"no batch 2 .* in force are: 1"):
        site.undo(closure)
    assert site.deliver([{"business_id": "b1", "open": False}]).batch_id == 3


def test_replace_starts_afresh_and_can_be_undone(site):
    site.deliver([site.review(1)])
    before = site.tables()
    replacement = site.deliver([site.review(2, synthetic=True)], replace=True)
    later = site.deliver([site.review(3, synthetic=True)])
    assert site.column("SELECT review_id FROM reviews ORDER BY ALL") == ["r2", "r3"]
    assert site.state.synthetic
    with pytest.raises(PipelineError, match="Undo these first: 3"):
        site.undo(replacement)
    site.undo(later)
    site.undo(replacement)
    assert site.tables() == before
    assert ([batch["id"] for batch in site.state.batches], site.state.synthetic) == ([1], False)


def test_a_file_that_threads_share_keeps_its_order(site, monkeypatch):
    """Each part of the file has a bad line, and an edit of the same review."""
    monkeypatch.setattr(limits, "threads", 4)
    rows = [site.review(number, text="x" * 4000) for number in range(30_000)]
    for line in range(1000, 30_001, 1000):
        rows[line - 2 : line] = site.review(0, useful=line), f"broken {line}"
    site.deliver(rows)
    assert site.column("SELECT useful FROM reviews WHERE review_id = 'r0'") == [30_000]
    assert site.rows("SELECT position, raw FROM quarantine ORDER BY position") == [
        {"position": line, "raw": f"broken {line}"} for line in range(1000, 30_001, 1000)
    ]
