"""The k highest scores in each row of a dense matrix, or of a sparse product.

A float32 score and its column are packed into one int64 key, so that a higher score is a greater
key, and ties go to the lower column. A min-heap of k keys then holds a row's best.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import LOW_BITS, LOW_MASK, Arrays, frozen, split_keys
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.core.parallel import parallel_map

ROWS_PER_TASK = 256
STRIDE = 32
# Scores that differ only in this many last bits are within an eighth of each other.
BAND_BITS = 20
# The key of minus infinity, which only a finite score replaces.
EMPTY = np.int64(np.float32(-np.inf).view(np.int32) ^ 0x7FFFFFFF) << LOW_BITS


@dataclass
class ItemNeighbours:
    """Each restaurant's k most similar restaurants, padded with -1 and a similarity of 0."""

    businesses: np.ndarray
    similarity: np.ndarray

    @classmethod
    def empty(cls, restaurant_count: int, k: int) -> Self:
        shape = restaurant_count, k
        return cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))


def top_k_columns(scores: np.ndarray, k: int) -> np.ndarray:
    """Each float32 row's `k` highest columns, best first, with -1 after the last finite score."""
    heaps = np.full((len(scores), k), EMPTY)
    _push_rows(scores.view(np.int32), heaps)
    heaps = np.sort(heaps)[:, ::-1]
    return np.where(heaps == EMPTY, -1, LOW_MASK - (heaps & LOW_MASK))


def top_k_product(left: csr_array, right: csr_array, k: int) -> ItemNeighbours:
    """The `k` largest off-diagonal entries of each row of `left @ right`, in no order.

    Both matrices must be non-negative. The whole product is never held in memory.
    """
    found = ItemNeighbours.empty(left.shape[0], k)
    first, second = [
        (frozen(m.indptr, np.int64), frozen(m.indices, np.int32), frozen(m.data, np.float32))
        for m in (left, right)
    ]

    def fill(start: int) -> None:
        rows = np.arange(start, min(start + ROWS_PER_TASK, left.shape[0]))
        keys, totals = np.zeros((len(rows), k), np.int64), np.zeros(right.shape[1], np.float32)
        _push_product_rows(rows, first, second, totals, keys)
        bits, low = split_keys(keys)
        # An unused key is 0, which gives a score of 0 and the column -1.
        found.businesses[rows] = (LOW_MASK - low).astype(np.int32)
        found.similarity[rows] = bits.astype(np.int32).view(np.float32)

    list(parallel_map(fill, range(0, left.shape[0], ROWS_PER_TASK)))
    return found


@kernel(inline="always")
def _key(bits: np.int64, column: np.int64) -> np.int64:
    return bits << LOW_BITS | LOW_MASK - column


@kernel(nogil=True)
def _push(heap: np.ndarray, bits: np.int64, column: np.int64) -> int:
    """Replace the least key of a heap, and return the score bits of the new least."""
    key, at, child = _key(bits, column), 0, 1
    while child < len(heap):
        child += heap[min(child + 1, len(heap) - 1)] < heap[child]
        if heap[child] >= key:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = key
    return heap[0] >> LOW_BITS


@kernel(nogil=True)
def _push_rows(bits: np.ndarray, heaps: np.ndarray) -> None:
    """Push each row of scores, given as their bits, through a heap of keys."""
    for user in range(len(bits)):
        row, heap = bits[user], heaps[user]
        least = heap[0] >> LOW_BITS
        for start in range(0, len(row), STRIDE):
            # Most strides hold nothing better, and this check runs on vector instructions.
            stride, is_better = row[start : start + STRIDE], False
            for j in range(len(stride)):
                is_better |= bool(_ordered(stride[j]) > np.int32(least))
            for j in range(len(stride) if is_better else 0):
                if _ordered(stride[j]) > least:
                    least = _push(heap, np.int64(_ordered(stride[j])), np.int64(start + j))


@kernel(inline="always")
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits, with a negative one's flipped so that the integers order as the floats do."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@kernel(nogil=True)
def _push_product_rows(
    rows: np.ndarray, left: Arrays, right: Arrays, totals: np.ndarray, keys: np.ndarray
) -> None:
    """The keys of the largest entries off the diagonal, in rows of a product of positive CSRs."""
    touched, bits = np.empty(len(totals) + 1, np.uint32), totals.view(np.int32)
    for i, row in enumerate(rows):
        count = 0
        for entry in range(left[0][row], left[0][row + 1]):
            middle, weight = left[1][entry], left[2][entry]
            for other in range(right[0][middle], right[0][middle + 1]):
                column = np.uint32(right[1][other])
                touched[count] = column
                count += totals[column] == 0
                totals[column] += weight * right[2][other]
        totals[row] = 0
        _keep_highest(bits, touched[:count], keys[i])
        for column in touched[:count]:
            totals[column] = 0


@kernel(nogil=True)
def _keep_highest(bits: np.ndarray, columns: np.ndarray, keys: np.ndarray) -> None:
    """Fill `keys`, which are 0, with those of the highest positive scores, in no order.

    Scores are counted by their leading bits, so that only those on the border need a heap.
    """
    sizes = np.zeros(1 << 31 - BAND_BITS, np.int32)
    for column in columns:
        sizes[np.uint32(bits[column]) >> BAND_BITS] += 1
    border, room = len(sizes) - 1, len(keys)
    while border and sizes[border] < room:
        border, room = border - 1, room - sizes[border]
    heap, at = keys[:room], room
    for column in columns:
        score = np.int64(bits[column])
        key = _key(score, np.int64(column))
        if score >> BAND_BITS > border:
            keys[at], at = key, at + 1
        elif score >> BAND_BITS == border and score and key > heap[0]:
            _push(heap, score, np.int64(column))
