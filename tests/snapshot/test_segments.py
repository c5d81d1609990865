import math
import random

import numpy as np
import pytest

from yelp_pipeline.core import files
from yelp_pipeline.snapshot import segments
from yelp_pipeline.snapshot.segments import id_range, segment_files
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.text.erasure import erase_texts
from yelp_pipeline.text.segments import tokenize_snapshot
from yelp_pipeline.text.tokens import Tokens, tokenize

BUSINESSES = [{"business_id": "b"}]


@pytest.fixture
def store(make_snapshot, tmp_path, monkeypatch):
    """Stores texts by review number, sharing with the last call's snapshot and tokens."""
    monkeypatch.setattr(segments, "MAX_TEXTS", 40)
    monkeypatch.setattr(files, "MAX_COPY_BYTES", 0)
    last = {}

    def store(texts):
        rows = [
            {"review_id": f"r{number:05}", "user_id": "u", "business_id": "b", "text": text}
            for number, text in texts.items()
        ]
        snapshot = make_snapshot(BUSINESSES, rows, earlier=last.get("snapshot"))
        (folder := tmp_path / snapshot.folder.name).mkdir()
        tokenize_snapshot(snapshot, folder, last.get("tokens"))
        last.update(snapshot=snapshot, tokens=folder)

        expected = [texts[number] for number in sorted(texts)]
        found = snapshot.connect().sql("FROM texts ORDER BY review").fetchall()
        assert found == [(review, text) for review, text in enumerate(expected) if text]
        documents = Tokens.load(folder).take(np.arange(len(texts)))
        assert np.array_equal(documents.ids, tokenize(expected).ids)
        assert np.array_equal(documents.offsets, tokenize(expected).offsets)
        return segment_files(snapshot.folder), folder

    return store


def test_unchanged_texts_and_their_tokens_are_shared(store):
    texts = {number: f"Soup number {number}" for number in range(80)}
    before, old_tokens = store(texts)
    after, new_tokens = store(texts | {3: "Edited", 80: "New", 81: None})
    assert [len(id_range(path)) for path in after] == [40, 40, 3]
    for old, new in zip(before, after, strict=False):
        assert old.samefile(new)
        assert (old_tokens / old.stem / "ids.bin").samefile(new_tokens / old.stem / "ids.bin")


def test_many_changes_leave_few_segments_and_few_unused_texts(store):
    rng, texts = random.Random(0), {}
    for step in range(16):
        for number in rng.sample(sorted(texts), len(texts) // (2 if step == 11 else 20)):
            del texts[number]
        texts |= {rng.randrange(500): rng.choice(["", f"Dish {step}"]) for _ in range(9)}
        stored, _ = store(texts)
        assert sum(len(id_range(path)) for path in stored) <= 2 * len(texts)
        assert len(stored) <= 2 * len(texts) / 40 + math.log2(40)


def test_erased_texts_leave_every_copy_and_what_was_shared_stays_shared(
    make_snapshot, tmp_path, monkeypatch
):
    monkeypatch.setattr(files, "MAX_COPY_BYTES", 0)
    texts = {"ann": "Good soup", "bob": "Good zorblax", "cy": "Cold soup"}
    rows = [{"user_id": user, "business_id": "b", "text": text} for user, text in texts.items()]
    lookups, snapshot = [tmp_path / "one", tmp_path / "two"], make_snapshot(BUSINESSES, rows)
    files.share(snapshot.folder, lookups[0] / "snapshot")
    (lookups[0] / "tokens").mkdir()
    tokenize_snapshot(snapshot, lookups[0] / "tokens")
    files.share(*lookups)

    erase_texts(lookups, ["bob"])
    for lookup in lookups:
        found = Snapshot(lookup / "snapshot").connect().sql("FROM texts ORDER BY review").fetchall()
        assert found == [(0, "Good soup"), (2, "Cold soup")]
        tokens = Tokens.load(lookup / "tokens")
        assert tokens.words(tokens.take(np.arange(3)).ids) == [
            "good",
            "soup",
            ".",
            ".",
            "cold",
            "soup",
        ]
        assert sorted(tokens.spellings["word"].to_pylist()) == ["cold", "good", "soup"]
    [first], [second] = (segment_files(lookup / "snapshot") for lookup in lookups)
    assert first.samefile(second)
