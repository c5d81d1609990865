"""Kernel density estimates of where a user goes, at four bandwidths.

proximity(restaurant) = sum over visits of weight / (1 + (distance / radius)²)²
"""

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.recommend.recommenders.ranker.arrays import centre_by_metro

# In km. At its radius, a visit counts a quarter as much as on the spot.
RADII = {"street": 0.5, "quarter": 2.0, "district": 6.0, "side_of_town": 20.0}


def proximity(
    indptr: np.ndarray, visited: np.ndarray, weights: np.ndarray, targets: np.ndarray, floor: float
) -> np.ndarray:
    """`floor` plus the proximity, as radii by users by targets.

    `weights` has a row for each radius. `targets` has the rows x, y and z, per user or once.
    """
    out = np.full((len(RADII), len(indptr) - 1, targets.shape[2]), floor, np.float32)
    visits = frozen(indptr, np.int64), frozen(visited, np.float32), frozen(weights, np.float32)
    radii = frozen([*RADII.values()], np.float32)
    _add_proximity(*visits, frozen(targets, np.float32), radii, out)
    return out


def impute_positions(position: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """Give each restaurant without coordinates the popularity-weighted centre of its metro."""
    known = np.isfinite(position[:, 0])
    zeroed = np.where(known[:, None], position, 0).astype(np.float64)
    return np.where(known[:, None], position, -centre_by_metro(zeroed, metro, popularity * known))


def area_density(position: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """The popularity around each business at each radius, relative to its metro's average."""
    out = np.ones((len(position), len(RADII)), np.float32)
    located = np.flatnonzero(np.isfinite(position[:, 0]))
    for each in np.unique(metro[: len(popularity)][popularity > 0]):
        businesses = located[metro[located] == each]
        restaurants = businesses[businesses < len(popularity)]
        mass = popularity[restaurants]
        if mass.any():
            weights = np.tile(mass, (len(RADII), 1))
            indptr, targets = np.array([0, len(mass)]), position[businesses].T[None]
            around = proximity(indptr, position[restaurants], weights, targets, 0)[:, 0].T
            out[businesses] = around / np.average(around[: len(mass)], 0, mass)
    return out


@kernel(nogil=True, error_model="numpy")
def _add_proximity(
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
