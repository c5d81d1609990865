"""Finding metros by clustering coordinates. One metro can have over a hundred city labels."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from yelp_pipeline.core import sql
from yelp_pipeline.core.geo import to_space

CELL_KM = 2.0
GAP_KM = 25.0
# An outlying group too small to fill a list joins a metro within driving distance.
MIN_RESTAURANTS = 30
OUTSKIRTS_KM = 100.0


def group_points(points: np.ndarray, is_restaurant: np.ndarray) -> np.ndarray:
    """Single-linkage clustering: points share a label unless a gap over `GAP_KM` parts them."""
    grid, cell_of = np.unique(np.round(points / CELL_KM), axis=0, return_inverse=True)
    cells = grid * CELL_KM
    pairs = KDTree(cells).query_pairs(GAP_KM, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(len(cells), len(cells)))
    _, group = connected_components(links, directed=False)

    is_large = (np.bincount(group[cell_of], weights=is_restaurant) >= MIN_RESTAURANTS)[group]
    if is_large.any():
        distance, nearest = KDTree(cells[is_large]).query(cells)
        group = np.where(distance <= OUTSKIRTS_KM, group[is_large][nearest], group)
    return group[cell_of]


def find_metros(connection: sql.Connection) -> None:
    """Add the tables `placed (business, metro)` and `metros` beside `businesses`."""
    located = connection.sql("""
        SELECT business, latitude, longitude, in_scope FROM businesses
        WHERE latitude IS NOT NULL AND longitude IS NOT NULL ORDER BY business""").df()
    points = to_space(located["latitude"], located["longitude"])
    in_scope = located["in_scope"].to_numpy()
    areas = group_points(points, in_scope) if len(located) else np.empty(0, int)
    connection.register("located", pd.DataFrame({"business": located["business"], "area": areas}))
    connection.execute(sql.script(__file__, "metros"))
