"""Labels that group measured rows."""

from datetime import date
from itertools import pairwise

import numpy as np

from yelp_pipeline.snapshot.tables import Snapshot


def metro_names(snapshot: Snapshot, businesses: np.ndarray) -> np.ndarray:
    query = """
        SELECT coalesce(metros.name, 'unplaced') AS name
        FROM businesses LEFT JOIN metros USING (metro) ORDER BY business"""
    return snapshot.connect().sql(query).fetchnumpy()["name"][businesses].astype(str)


def earlier_reviews(snapshot: Snapshot, users: np.ndarray, day: date) -> np.ndarray:
    """How many reviews each user wrote before the day."""
    authors = snapshot.reviews["user"].to_numpy()[: snapshot.reviews_before(day)]
    return np.bincount(authors, minlength=snapshot.user_count)[users]


def ranges(counts: np.ndarray, starts: tuple[int, ...]) -> np.ndarray:
    """With `starts` (0, 1, 5), each count is labelled "0", "1-4" or "5+"."""
    spans = pairwise(starts)
    names = [f"{low}-{high - 1}" if high - low > 1 else str(low) for low, high in spans]
    return np.array([*names, f"{starts[-1]}+"])[np.digitize(counts, starts) - 1]
