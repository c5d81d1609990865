"""The loops over users and restaurants that no library serves.

User `i` has the visits from `starts[i]` to `starts[i + 1]`.
"""

import numpy as np
from numba import njit

LOW_BITS = 0xFFFFFFFF
STRIDE = 32
# Scores that differ only in this many last bits are within an eighth of each other.
BAND_BITS = 20
# The key of minus infinity, which no score replaces unless it is finite.
EMPTY = np.int64(np.float32(-np.inf).view(np.int32) ^ 0x7FFFFFFF) << 32


@njit(cache=True, nogil=True, error_model="numpy")
def add_nearness(
    starts: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    radii: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each radius, add each visit's weight times (1 + (distance / radius)²)⁻².

    The shapes are visits x 3, radii x visits, users x 3 x candidates, and for `out` radii x users
    x candidates. One row of candidates may stand for every user's.
    """
    squares = np.empty(out.shape[2], np.float32)
    for user in range(len(starts) - 1):
        there = candidates[user % len(candidates)]
        for visit in range(starts[user], starts[user + 1]):
            x, y, z = visited[visit, 0], visited[visit, 1], visited[visit, 2]
            for j in range(len(squares)):
                dx, dy, dz = there[0, j] - x, there[1, j] - y, there[2, j] - z
                squares[j] = dx * dx + dy * dy + dz * dz
            for k in range(len(radii)):
                reach, weight, row = radii[k] * radii[k], weights[k, visit], out[k, user]
                for j in range(len(squares)):
                    closeness = reach / (reach + squares[j])
                    row[j] += weight * closeness * closeness


@njit(cache=True, nogil=True)
def add_links(
    starts: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    neighbours: np.ndarray,
    strengths: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the weighted strength of each link from a user's visits, in its restaurant's column."""
    for user in range(len(starts) - 1):
        row = out[user]
        for visit in range(starts[user], starts[user + 1]):
            linked, strength = neighbours[visited[visit]], strengths[visited[visit]]
            weight = weights[visit]
            for k in range(len(linked)):
                row[np.uint32(columns[np.uint32(linked[k])])] += weight * strength[k]


@njit(cache=True, nogil=True)
def add_weighted(scores: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Add each row of values times its weight, in one pass where NumPy takes two."""
    for user in range(len(scores)):
        row, added, weight = scores[user], values[user], weights[user]
        for j in range(len(row)):
            row[j] += weight * added[j]


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def find_closest(
    starts: np.ndarray,
    visited: np.ndarray,
    points: np.ndarray,
    candidates: np.ndarray,
    squares: np.ndarray,
    closest: np.ndarray,
) -> None:
    """Lower `squares` to each candidate's least squared distance from a visit, and note which."""
    for user in range(len(starts) - 1):
        for j in range(candidates.shape[1]):
            there = points[candidates[user, j]]
            for visit in range(starts[user], starts[user + 1]):
                here, square = points[visited[visit]], np.float32(0)
                for axis in range(len(here)):
                    square += (here[axis] - there[axis]) * (here[axis] - there[axis])
                if square < squares[user, j]:
                    squares[user, j], closest[user, j] = square, visit


@njit(cache=True, inline="always")
def _key(bits: np.int64, column: np.int64) -> np.int64:
    """A score and its column, packed so that a higher score, or else a lower column, is greater."""
    return bits << 32 | LOW_BITS - column


@njit(cache=True, nogil=True)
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
    return heap[0] >> 32


@njit(cache=True, nogil=True)
def keep_best(bits: np.ndarray, heaps: np.ndarray) -> None:
    """Push each row of scores, given as their bits, through a heap of keys."""
    for user in range(len(bits)):
        row, heap = bits[user], heaps[user]
        least = heap[0] >> 32
        for start in range(0, len(row), STRIDE):
            # Most strides hold nothing better, and this check runs on vector instructions.
            stride, is_better = row[start : start + STRIDE], False
            for j in range(len(stride)):
                is_better |= bool(_ordered(stride[j]) > np.int32(least))
            for j in range(len(stride) if is_better else 0):
                if _ordered(stride[j]) > least:
                    least = _push(heap, np.int64(_ordered(stride[j])), np.int64(start + j))


@njit(cache=True, inline="always")
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits, with a negative one's flipped so that the integers order as the floats do."""
    return np.int32(bits ^ (bits >> 31 & 0x7FFFFFFF))


@njit(cache=True, nogil=True)
def keep_strongest(
    rows: np.ndarray,
    left: tuple[np.ndarray, np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray, np.ndarray],
    totals: np.ndarray,
    keys: np.ndarray,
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


@njit(cache=True, nogil=True)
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


def best_columns(scores: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` highest columns, best first, with -1 after the last finite score."""
    heaps = np.full((len(scores), count), EMPTY)
    keep_best(scores.view(np.int32), heaps)
    heaps = np.sort(heaps)[:, ::-1]
    return np.where(heaps == EMPTY, -1, LOW_BITS - (heaps & LOW_BITS))
