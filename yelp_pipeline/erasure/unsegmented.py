"""Erasing reviews from an earlier release, which has one file of texts and one of tokens."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import atomic_write
from yelp_pipeline.erasure.subjects import is_among
from yelp_pipeline.snapshot.segments import TEXTS_PER_GROUP
from yelp_pipeline.text.tokens import load_segment


def erase_texts(reviews: list[int], path: Path) -> None:
    kept = f"FROM {sql.parquet(path)} WHERE review NOT IN (SELECT unnest({reviews}))"
    with atomic_write(path) as temporary, sql.connect() as connection:
        connection.execute("SET preserve_insertion_order = false")
        sql.write_parquet(connection, kept, temporary, TEXTS_PER_GROUP)


def erase_tokens(reviews: list[int], path: Path) -> None:
    offsets, rows = (np.load(path.with_name(name), "r") for name in ("offsets.npy", "rows.npy"))
    with atomic_write(path) as temporary:
        shutil.copyfile(path, temporary)
        with temporary.open("r+b") as file:
            for row in rows[reviews]:
                file.seek(4 * offsets[row])
                file.write(np.full(offsets[row + 1] - offsets[row], ord("."), np.uint32).data)


def keep_used_spellings(tokens: Path) -> None:
    words = pq.read_table(tokens / "words.parquet")
    used = pc.unique(load_segment(tokens).ids).to_pylist()
    with atomic_write(tokens / "words.parquet") as temporary:
        pq.write_table(words.filter(is_among(words["id"], used)), temporary)
