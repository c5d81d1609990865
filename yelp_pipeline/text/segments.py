"""Writing a snapshot's tokens: a folder for each segment of texts, and an index over them all."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.files import atomic_write, share
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.snapshot.segments import id_range, segment_files
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.text.scanner import Scan, scan
from yelp_pipeline.text.tokens import as_arrow

TEXTS_PER_CHUNK = 20_000


def tokenize_snapshot(snapshot: Snapshot, folder: Path, earlier: Path | None = None) -> None:
    """Write what `Tokens.load` reads. Segments that are among the `earlier` tokens are shared."""
    segments = segment_files(snapshot.folder)
    for texts in segments:
        if earlier and (earlier / texts.stem).exists():
            share(earlier / texts.stem, folder / texts.stem)
        else:
            tokenize_segment(texts, folder / texts.stem)

    # The last entry is for the text id -1, of a review whose text the snapshot does not have.
    row_of_text, first_row = np.zeros(id_range(segments[-1]).stop + 1, np.int32), 0
    for texts in segments:
        text_ids = np.load(folder / texts.stem / "text_ids.npy")
        row_of_text[text_ids] = first_row + 1 + np.arange(len(text_ids))
        first_row += 1 + len(text_ids)
    np.save(folder / "rows.npy", row_of_text[snapshot.column("text_id")])
    write_spellings(folder)


def tokenize_segment(texts: Path, folder: Path) -> None:
    """Document 0 is empty, and the others follow in the order of the file's rows."""

    def scan_batch(batch: pa.RecordBatch) -> Scan:
        return scan(batch["text"])

    folder.mkdir()
    lengths, spellings = [np.zeros(2, np.int64)], [scan(as_arrow([])).spellings]
    with pq.ParquetFile(texts, pre_buffer=False) as source, (folder / "ids.bin").open("wb") as file:
        batches = source.iter_batches(TEXTS_PER_CHUNK, columns=["text"])
        for found in parallel_map(scan_batch, batches):
            file.write(found.ids.data)
            lengths.append(np.diff(found.offsets))
            spellings.append(found.spellings)
        np.save(folder / "text_ids.npy", source.read(["text_id"])["text_id"].to_numpy())
    np.save(folder / "offsets.npy", np.cumsum(np.concatenate(lengths)))
    counts = pa.concat_tables(spellings).group_by(["id", "word"]).aggregate([([], "count_all")])
    pq.write_table(counts, folder / "word_counts.parquet", compression="lz4")


def write_spellings(folder: Path) -> None:
    """If two words share an id (one in 4,000, among a million), keep the more frequent."""
    counts = sql.parquet(*folder.glob("*/word_counts.parquet"))
    query = f"""
        SELECT DISTINCT ON (id) id, word
        FROM (SELECT id, word, sum(count_all) AS frequency FROM {counts} GROUP BY ALL)
        ORDER BY id, frequency DESC, word"""
    with atomic_write(folder / "words.parquet") as path:
        sql.write_parquet(sql.connect(), query, path)
