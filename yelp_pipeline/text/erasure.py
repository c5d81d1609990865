"""Erasing some users' words from the segments of texts and tokens."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core.files import atomic_write, checksum, share
from yelp_pipeline.snapshot.segments import TEXTS_PER_GROUP, segment_files
from yelp_pipeline.text.segments import write_spellings
from yelp_pipeline.text.tokens import load_segment

TOKEN_FILES = "ids.bin", "word_counts.parquet"


def erase_texts(lookups: Iterable[Path], user_ids: Collection[str]) -> None:
    """Erase the users' texts in folders that each hold a `snapshot` and its `tokens`.

    Every row keeps its place, each file is replaced in one rename, and what was shared stays
    shared. Calling it again completes an interrupted call. The caller renews the checksums.
    """
    wanted, rewritten = pa.array(list(user_ids), pa.string()), dict[str, list[Path]]()
    for lookup in lookups:
        segments = segment_files(lookup / "snapshot")
        for texts in segments:
            authors = pq.read_table(texts, columns=["user_id"])["user_id"]
            if not (is_erased := pc.is_in(authors, wanted).to_numpy()).any():
                continue
            tokens = lookup / "tokens" / texts.stem
            # The texts come last, because they say which tokens are left to erase.
            files = [*(tokens / name for name in TOKEN_FILES), texts]
            content = texts.name + checksum(tokens / "ids.bin")
            if (done := rewritten.setdefault(content, files)) is files:
                _erase_tokens(tokens, texts, is_erased)
                _erase_rows(texts, is_erased)
                continue
            for source, target in zip(done, files, strict=True):
                with atomic_write(target) as path:
                    share(source, path)
        if segments:
            write_spellings(lookup / "tokens")


def _erase_tokens(folder: Path, texts: Path, is_erased: np.ndarray) -> None:
    """Full stops take their place, so that the offsets stay valid for a reader."""
    documents = load_segment(folder)
    text_ids = pq.read_table(texts, columns=["text_id"])["text_id"].to_numpy()[is_erased]
    rows = np.append(False, np.isin(np.load(folder / "text_ids.npy"), text_ids))
    ids = np.where(rows.repeat(documents.lengths), np.uint32(ord(".")), documents.ids)
    with atomic_write(folder / "ids.bin") as path:
        ids.tofile(path)
    counts = pq.read_table(folder / "word_counts.parquet")
    with atomic_write(folder / "word_counts.parquet") as path:
        pq.write_table(counts.filter(pc.is_in(counts["id"], pc.unique(ids))), path)


def _erase_rows(texts: Path, is_erased: np.ndarray) -> None:
    table = pq.read_table(texts)
    for name in ("fingerprint", "user_id", "text"):
        column = pc.if_else(is_erased, None, table[name])
        table = table.set_column(table.schema.get_field_index(name), name, column)
    with atomic_write(texts) as path:
        pq.write_table(table, path, TEXTS_PER_GROUP, compression="lz4", use_dictionary=False)
