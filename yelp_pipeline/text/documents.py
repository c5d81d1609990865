"""Texts as sequences of token ids, and their counts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse

from yelp_pipeline.text.scanner import FIRST_WORD, MIXER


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
        _, bounds, content = self._as_bytes.take(np.asarray(rows, np.int64)).buffers()
        offsets = np.frombuffer(bounds, np.int64, len(rows) + 1) // self.ids.itemsize
        return type(self)(np.frombuffer(content, np.uint32, offsets[-1]), offsets)

    @cached_property
    def _as_bytes(self) -> pa.Array:
        """Arrow copies a string in one go, where it would take a list item by item."""
        parts = self.offsets.astype(np.int64) * self.ids.itemsize, np.ascontiguousarray(self.ids)
        return pa.Array.from_buffers(
            pa.large_binary(), len(self), [None, *map(pa.py_buffer, parts)]
        )

    def keep(self, wanted: np.ndarray) -> Self:
        """The same documents, with only the tokens that a mask over `ids` marks."""
        places = np.flatnonzero(wanted)
        return type(self)(self.ids[places], np.searchsorted(places, self.offsets))

    def only_words(self) -> Self:
        return self.keep(self.ids >= FIRST_WORD)

    def with_ngrams(self, longest: int) -> Self:
        """Each token, followed by ids for the n-grams that it starts within its document.

        An n-gram's id is a hash, the same in any corpus, so `counts` takes it as any other.
        """
        remaining = np.repeat(self.offsets[1:], self.lengths) - np.arange(len(self.ids))
        grams = [self.ids]
        for extra in range(1, longest):
            mixed = (grams[-1] * MIXER ^ np.roll(self.ids, -extra)) * MIXER
            grams.append((mixed >> np.uint64(32)).astype(np.uint32))
        every = type(self)(np.column_stack(grams).ravel(), self.offsets * longest)
        return every.keep((np.arange(longest) < remaining[:, None]).ravel())

    def counts(self, vocabulary: np.ndarray) -> sparse.csr_array:
        """How often each document has each of some distinct ids, which give the columns.

        The counts are float32, and a row's entries are in order of first occurrence.
        """
        slots = np.full(4 << len(vocabulary).bit_length(), -1, np.int32)
        counts, columns = np.empty(len(self.ids), np.float32), np.empty(len(self.ids), np.int32)
        starts, latest = np.zeros(len(self) + 1, np.int64), np.full(len(vocabulary), -1, np.int64)
        given = frozen(self.ids), frozen(self.offsets), frozen(vocabulary, np.uint32)
        _count(*given, slots, latest, counts, columns, starts)
        size = starts[-1]
        starts = starts.astype(sparse.get_index_dtype(maxval=size))
        return sparse.csr_array((counts[:size], columns[:size], starts), (len(self), len(latest)))


def frozen(array: ArrayLike, kind: type | None = None) -> np.ndarray:
    """A read-only view, so that Numba compiles one kernel for mapped and for ordinary arrays."""
    view = np.ascontiguousarray(array, kind).view(np.ndarray)
    view.flags.writeable = False
    return view


@njit(cache=True, nogil=True)
def _count(
    ids: np.ndarray,
    offsets: np.ndarray,
    vocabulary: np.ndarray,
    slots: np.ndarray,
    latest: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
) -> None:
    """`slots` is a hash table of columns, and `latest` holds each column's newest entry."""
    mask, size = len(slots) - 1, 0
    for column in range(len(vocabulary)):
        slot = np.int64(vocabulary[column] * MIXER >> np.uint64(32)) & mask
        while slots[slot] >= 0:
            slot = slot + 1 & mask
        slots[slot] = column
    for row in range(len(offsets) - 1):
        for at in range(offsets[row], offsets[row + 1]):
            slot = np.int64(ids[at] * MIXER >> np.uint64(32)) & mask
            while slots[slot] >= 0 and vocabulary[slots[slot]] != ids[at]:
                slot = slot + 1 & mask
            found = slots[slot]
            if found < 0:
                continue
            if latest[found] < starts[row]:
                latest[found] = size
                columns[size], counts[size] = found, 0
                size += 1
            counts[latest[found]] += 1
        starts[row + 1] = size
