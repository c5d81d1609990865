"""How near restaurants are to where a user goes."""

import numpy as np

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.recommend.recommenders.ranker import kernels
from yelp_pipeline.recommend.recommenders.ranker.arrays import centred

# A visit counts a quarter at its radius, in km.
RADII = {"street": 0.5, "quarter": 2.0, "district": 6.0, "side_of_town": 20.0}


def nearness(
    starts: np.ndarray,
    visited: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    floor: float,
) -> np.ndarray:
    """Radii by users by candidates: `floor` plus the weighted closeness of each visit.

    `weights` has a row for each radius. `candidates` has rows x, y and z, per user or once.
    """
    out = np.full((len(RADII), len(starts) - 1, candidates.shape[2]), floor, np.float32)
    visits = frozen(starts, np.int64), frozen(visited, np.float32), frozen(weights, np.float32)
    radii = frozen([*RADII.values()], np.float32)
    kernels.add_nearness(*visits, frozen(candidates, np.float32), radii, out)
    return out


def settle(position: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """Restaurants' positions, with the middle of the metro for those that have none."""
    known = np.isfinite(position[:, 0])
    zeroed = np.where(known[:, None], position, 0).astype(np.float64)
    return np.where(known[:, None], position, -centred(zeroed, metro, popularity * known))


def crowding(position: np.ndarray, metro: np.ndarray, popularity: np.ndarray) -> np.ndarray:
    """Businesses by radii: the popularity around, as a multiple of a typical restaurant's."""
    out = np.ones((len(position), len(RADII)), np.float32)
    located = np.flatnonzero(np.isfinite(position[:, 0]))
    for each in np.unique(metro[: len(popularity)][popularity > 0]):
        businesses = located[metro[located] == each]
        restaurants = businesses[businesses < len(popularity)]
        custom = popularity[restaurants]
        if custom.any():
            weights = np.tile(custom, (len(RADII), 1))
            starts, there = np.array([0, len(custom)]), position[businesses].T[None]
            around = nearness(starts, position[restaurants], weights, there, 0)[:, 0].T
            out[businesses] = around / np.average(around[: len(custom)], 0, custom)
    return out
