"""A snapshot's texts, tokenised once, to ids that do not depend on the corpus."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, Scan, scan

TEXTS_PER_CHUNK = 20_000
DOCUMENTS_PER_CHUNK = 5_000


class Tokens:
    """The documents of a snapshot by review number. The ids stay on disk until they are taken.

    `stored` holds the documents in arbitrary order, and `rows` gives each review's row in it.
    """

    def __init__(self, stored: Documents, rows: np.ndarray, spellings: Path) -> None:
        self.stored, self.rows, self._spellings = stored, rows, spellings

    @classmethod
    def load(cls, folder: Path) -> Self:
        with pa.memory_map(str(folder / "ids.bin")) as file:
            ids = np.frombuffer(file.read_buffer(), np.uint32)
        offsets, rows = (np.load(folder / name, "r") for name in ("offsets.npy", "rows.npy"))
        return cls(Documents(ids, offsets), rows, folder / "words.parquet")

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each review."""
        return self.stored.lengths[self.rows]

    @cached_property
    def has_text(self) -> np.ndarray:
        return self.lengths > 0

    def take(self, reviews: np.ndarray) -> Documents:
        """The reviews' documents, in the order given. A review without text has an empty one."""
        return self.stored.take(self.rows[reviews])

    def map(self, function: Callable[[Documents], np.ndarray], reviews: np.ndarray) -> np.ndarray:
        """Apply the function to chunks of the reviews in parallel, and concatenate its rows."""
        chunks = np.array_split(reviews, len(reviews) // DOCUMENTS_PER_CHUNK + 1)
        return np.concatenate(list(parallel_map(lambda chunk: function(self.take(chunk)), chunks)))

    @cached_property
    def spellings(self) -> pa.Table:
        """Every word of the snapshot: `id` and `word`, in order of id."""
        return pq.read_table(self._spellings)

    def words(self, ids: Iterable[int] | np.ndarray) -> list[str]:
        return spell(ids, self.spellings)


def tokenize(texts: Iterable[str | None]) -> Documents:
    """Tokenise new texts as the snapshot's are. A missing text has no tokens."""
    ids, offsets, _ = scan(as_arrow(texts))
    return Documents(ids, offsets)


def as_arrow(texts: Iterable[str | None]) -> pa.Array:
    # JSON can hold half of a surrogate pair, as in a text cut inside an emoji, and UTF-8 cannot.
    encoded = [text.encode(errors="ignore") if isinstance(text, str) else b"" for text in texts]
    return pa.array(encoded, pa.large_binary())


def spell(ids: Iterable[int] | np.ndarray, spellings: pa.Table) -> list[str]:
    """Each id's word or character. A word that is not among the spellings is the empty string."""
    wanted = pa.array(np.fromiter(ids, np.uint32))
    words = spellings["word"].take(pc.index_in(wanted, spellings["id"])).to_pylist()
    pairs = zip(wanted.to_pylist(), words, strict=True)
    return [chr(token) if token < FIRST_WORD else word or "" for token, word in pairs]


def tokenize_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Write what `Tokens.load` reads into an existing folder, holding little text at a time."""

    def scan_batch(batch: pa.RecordBatch) -> tuple[np.ndarray, Scan]:
        return batch["review"].to_numpy().copy(), scan(batch["text"])

    # Document 0 is empty, and stands for every review without text.
    lengths, stored = [np.zeros(2, np.int64)], 1
    rows, spellings = np.zeros(snapshot.review_count, np.int32), [scan(as_arrow([])).spellings]
    texts = pq.ParquetFile(snapshot.folder / "texts.parquet", pre_buffer=False)
    with texts, (folder / "ids.bin").open("wb") as file:
        for reviews, found in parallel_map(scan_batch, texts.iter_batches(TEXTS_PER_CHUNK)):
            file.write(found.ids.data)
            rows[reviews] = stored + np.arange(len(reviews))
            stored += len(reviews)
            lengths.append(np.diff(found.offsets))
            spellings.append(found.spellings)
    np.save(folder / "offsets.npy", np.cumsum(np.concatenate(lengths)))
    np.save(folder / "rows.npy", rows)
    _write_spellings(pa.concat_tables(spellings), folder / "words.parquet")


def _write_spellings(word_ids: pa.Table, path: Path) -> None:
    """If two words share an id (one in 4,000, among a million), keep the more frequent."""
    connection = sql.connect().register("spellings", word_ids)
    query = """
        SELECT DISTINCT ON (id) id, word
        FROM (SELECT id, word, count(*) AS frequency FROM spellings GROUP BY ALL)
        ORDER BY id, frequency DESC, word"""
    sql.write_parquet(connection, query, path)
