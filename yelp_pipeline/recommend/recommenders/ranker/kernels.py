"""Numba kernels for the loops over users and restaurants that no library provides.

Visits come as CSR rows: user `i` has those from `indptr[i]` to `indptr[i + 1]`.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def add_proximity(
    indptr: np.ndarray,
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
    for user in range(len(indptr) - 1):
        target = candidates[user % len(candidates)]
        for visit in range(indptr[user], indptr[user + 1]):
            x, y, z = visited[visit, 0], visited[visit, 1], visited[visit, 2]
            for j in range(len(squares)):
                dx, dy, dz = target[0, j] - x, target[1, j] - y, target[2, j] - z
                squares[j] = dx * dx + dy * dy + dz * dz
            for k in range(len(radii)):
                radius2, weight, row = radii[k] * radii[k], weights[k, visit], out[k, user]
                for j in range(len(squares)):
                    closeness = radius2 / (radius2 + squares[j])
                    row[j] += weight * closeness * closeness


@njit(cache=True, nogil=True)
def add_neighbour_scores(
    indptr: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    neighbours: np.ndarray,
    similarities: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each visit, add weight times similarity in the column of each of its neighbours.

    Padding has a similarity of 0, so it adds nothing. Unsigned indices spare Numba a sign check.
    """
    for user in range(len(indptr) - 1):
        row = out[user]
        for visit in range(indptr[user], indptr[user + 1]):
            nearest, similarity = neighbours[visited[visit]], similarities[visited[visit]]
            weight = weights[visit]
            for k in range(len(nearest)):
                row[np.uint32(columns[np.uint32(max(nearest[k], 0))])] += weight * similarity[k]


@njit(cache=True, nogil=True)
def add_weighted(scores: np.ndarray, values: np.ndarray, weights: np.ndarray) -> None:
    """Add each row of values times its weight, in one pass where NumPy takes two."""
    for user in range(len(scores)):
        row, added, weight = scores[user], values[user], weights[user]
        for j in range(len(row)):
            row[j] += weight * added[j]


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def find_closest(
    indptr: np.ndarray,
    visited: np.ndarray,
    points: np.ndarray,
    candidates: np.ndarray,
    squares: np.ndarray,
    closest: np.ndarray,
) -> None:
    """For each candidate, record the closest visit and its squared distance, if that is lower."""
    for user in range(len(indptr) - 1):
        for j in range(candidates.shape[1]):
            target = points[candidates[user, j]]
            for visit in range(indptr[user], indptr[user + 1]):
                here, square = points[visited[visit]], np.float32(0)
                for axis in range(len(here)):
                    square += (here[axis] - target[axis]) * (here[axis] - target[axis])
                if square < squares[user, j]:
                    squares[user, j], closest[user, j] = square, visit
