"""Texts as sequences of token ids, and their counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from yelp_pipeline.core.arrays import Arrays, frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.text.scanner import FIRST_WORD, HASH_MULTIPLIER

# Indices are unsigned to skip Numba's check for negatives, and adding a plain 1 makes them signed.
ONE = np.uint64(1)


@dataclass(frozen=True)
class Documents:
    """Document `i` is `ids[offsets[i]:offsets[i + 1]]`. Punctuation and emoji are tokens too."""

    ids: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, rows: np.ndarray) -> Self:
        offsets = np.append(0, np.cumsum(self.offsets[1:][rows] - self.offsets[:-1][rows]))
        ids = np.empty(offsets[-1], np.uint32)
        self.copy_into(ids, rows, offsets[:-1])
        return type(self)(ids, offsets)

    def copy_into(self, target: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> None:
        """Write the ids of each of these documents to `target`, from its start there."""
        documents = frozen(self.ids, np.uint32), frozen(self.offsets, np.int64)
        _copy(documents, frozen(rows, np.int64), frozen(starts, np.int64), target)

    def keep(self, wanted: np.ndarray) -> Self:
        """The same documents, with only the tokens that a mask over `ids` marks."""
        places = np.flatnonzero(wanted)
        return type(self)(self.ids[places], np.searchsorted(places, self.offsets))

    def only_words(self) -> Self:
        return self.keep(self.ids >= FIRST_WORD)

    def with_ngrams(self, max_n: int) -> Self:
        """Each token, followed by ids for the n-grams that it starts within its document.

        An n-gram's id is a hash, the same in any corpus, so `counts` takes it as any other.
        """
        remaining = np.repeat(self.offsets[1:], self.lengths) - np.arange(len(self.ids))
        grams = [self.ids]
        for extra in range(1, max_n):
            mixed = (grams[-1] * HASH_MULTIPLIER ^ np.roll(self.ids, -extra)) * HASH_MULTIPLIER
            grams.append((mixed >> np.uint64(32)).astype(np.uint32))
        every = type(self)(np.column_stack(grams).ravel(), self.offsets * max_n)
        return every.keep((np.arange(max_n) < remaining[:, None]).ravel())

    def most_common(self, limit: int | None = None) -> np.ndarray:
        """The distinct ids by descending frequency, with ties going to the lower id."""
        ids, counts = np.unique(self.ids, return_counts=True)
        return ids[np.argsort(-counts, kind="stable")[:limit]]

    def counts(self, vocabulary: np.ndarray) -> sparse.csr_array:
        """The document-term matrix, with a column for each of the vocabulary's distinct ids.

        The counts are float32, and a row's entries are in order of first occurrence.
        """
        width, capacity = len(vocabulary), len(self.ids) + 1
        # A nearly empty table seldom needs a second probe.
        table = np.full((max(4 << width.bit_length(), 1 << 16), 2), width, np.uint32)
        counts, columns = np.empty(capacity, np.float32), np.empty(capacity, np.int32)
        indptr = np.zeros(len(self) + 1, np.int64)
        documents = frozen(self.ids), frozen(self.offsets)
        _count(documents, frozen(vocabulary, np.uint32), table, (counts, columns, indptr))
        size = indptr[-1]
        indptr = indptr.astype(sparse.get_index_dtype(maxval=size))
        return sparse.csr_array((counts[:size], columns[:size], indptr), (len(self), width))


@kernel(nogil=True)
def _copy(documents: Arrays, rows: np.ndarray, starts: np.ndarray, target: np.ndarray) -> None:
    ids, offsets = documents
    for place, row in enumerate(rows):
        source, copy = ids[offsets[row] : offsets[row + 1]], target[starts[place] :]
        for token in range(len(source)):
            copy[token] = source[token]


@kernel(nogil=True)
def _count(documents: Arrays, vocabulary: np.ndarray, table: np.ndarray, csr: Arrays) -> None:
    """Fill the arrays of a CSR matrix. `table` is a hash table whose rows are (id, column).

    An unknown id reaches an empty row, which maps to a spare column that is counted in a spare
    entry. That, and writing unconditionally, leaves the loop with no branch to mispredict.
    """
    (ids, offsets), (counts, columns, indptr) = documents, csr
    mask, spare = np.uint64(len(table) - 1), np.uint64(len(vocabulary))
    for column, word in enumerate(vocabulary):
        slot = word * HASH_MULTIPLIER >> np.uint64(32) & mask
        while table[slot, 1] != spare:
            slot = slot + ONE & mask
        table[slot, 0], table[slot, 1] = word, column
    # For each column, the position just after its latest entry.
    ends, size = np.zeros(len(vocabulary) + 1, np.uint64), np.uint64(0)
    ends[spare] = len(counts)
    for row in range(len(offsets) - 1):
        first = size
        for token in ids[offsets[row] : offsets[row + 1]]:
            slot = token * HASH_MULTIPLIER >> np.uint64(32) & mask
            while min(table[slot, 0] ^ token, table[slot, 1] ^ spare):  # Another id's row.
                slot = slot + ONE & mask
            found = table[slot, 1]
            is_new = ends[found] <= first
            end = ends[found] = size + ONE if is_new else ends[found]
            columns[size], counts[size] = found, 0
            counts[end - ONE] += 1
            size += np.uint64(is_new)
        indptr[row + 1] = size
