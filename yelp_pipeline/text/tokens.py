"""A snapshot's texts, tokenised once, to ids that do not depend on the corpus."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, scan

DOCUMENTS_PER_CHUNK = 5_000


class Tokens:
    """The documents of a snapshot by review number. The ids stay on disk until they are taken.

    `segments` hold the documents in arbitrary order, and `rows` gives each review's row among all
    of theirs.
    """

    def __init__(self, segments: list[Documents], rows: np.ndarray, spellings: Path) -> None:
        self.segments, self.rows, self._spellings = segments, rows, spellings
        self._first_rows = np.cumsum([0, *map(len, segments)])

    @classmethod
    def load(cls, folder: Path) -> Self:
        segments = [load_segment(path.parent) for path in sorted(folder.rglob("ids.bin"))]
        return cls(segments, np.load(folder / "rows.npy", "r"), folder / "words.parquet")

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of tokens in each review."""
        return np.concatenate([each.lengths for each in self.segments], dtype=np.int32)[self.rows]

    @cached_property
    def has_text(self) -> np.ndarray:
        return self.lengths > 0

    def take(self, reviews: np.ndarray) -> Documents:
        """The reviews' documents, in the order given. A review without text has an empty one."""
        rows, offsets = self.rows[reviews], np.append(0, np.cumsum(self.lengths[reviews]))
        numbers = np.searchsorted(self._first_rows, rows, "right") - 1
        ids = np.empty(offsets[-1], np.uint32)
        for number in np.flatnonzero(np.bincount(numbers)):
            places = np.flatnonzero(numbers == number)
            own_rows = rows[places] - self._first_rows[number]
            self.segments[number].copy_into(ids, own_rows, offsets[places])
        return Documents(ids, offsets)

    def map(self, function: Callable[[Documents], np.ndarray], reviews: np.ndarray) -> np.ndarray:
        """Apply the function to chunks of the reviews in parallel, and concatenate its rows."""
        chunks = np.array_split(reviews, len(reviews) // DOCUMENTS_PER_CHUNK + 1)
        results = parallel_map(lambda chunk: function(self.take(chunk)), chunks)
        # Filling one array takes half the memory of concatenating the results.
        first = next(results)
        joined = np.empty((len(reviews), *first.shape[1:]), first.dtype)
        for rows, result in zip(
            np.array_split(joined, len(chunks)), chain([first], results), strict=True
        ):
            rows[:] = result
        return joined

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


def load_segment(folder: Path) -> Documents:
    with pa.memory_map(str(folder / "ids.bin")) as file:
        ids = np.frombuffer(file.read_buffer(), np.uint32)
    return Documents(ids, np.load(folder / "offsets.npy", "r"))
