"""Distances on the Earth."""

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = np.radians(EARTH_RADIUS_KM)


def to_space(latitude: ArrayLike, longitude: ArrayLike) -> np.ndarray:
    """Points in 3D, in km. Within a metro, straight lines between them are distances."""
    north, east = np.radians(latitude), np.radians(longitude)
    axes = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return EARTH_RADIUS_KM * np.stack(axes, axis=-1)


def km_to_nearest(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The great-circle distance from each point in 3D to the nearest anchor, or NaN if none."""
    if not len(anchors):
        return np.full(len(points), np.nan)
    directions = anchors / np.linalg.norm(anchors.astype(float), axis=1, keepdims=True)
    cosines = (directions @ points.T).max(axis=0) / EARTH_RADIUS_KM
    return EARTH_RADIUS_KM * np.arccos(cosines.clip(-1, 1))
