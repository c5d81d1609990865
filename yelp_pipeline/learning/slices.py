"""Labels that slice the rows of an evaluation into groups."""

from datetime import date
from itertools import pairwise

import numpy as np

from yelp_pipeline.snapshot.tables import Snapshot


def metro_names(snapshot: Snapshot, businesses: np.ndarray) -> np.ndarray:
    query = """
        SELECT coalesce(metros.name, 'unplaced') AS name
        FROM businesses LEFT JOIN metros USING (metro) ORDER BY business"""
    return snapshot.connect().sql(query).fetchnumpy()["name"][businesses].astype(str)


def prior_review_counts(snapshot: Snapshot, users: np.ndarray, day: date) -> np.ndarray:
    """How many reviews each user wrote before the day."""
    authors = snapshot.reviews["user"].to_numpy()[: snapshot.reviews_before(day)]
    return np.bincount(authors, minlength=snapshot.user_count)[users]


def bucket_labels(counts: np.ndarray, lower_bounds: tuple[int, ...]) -> np.ndarray:
    """With `lower_bounds` (0, 1, 5), each count is labelled "0", "1-4" or "5+"."""
    spans = pairwise(lower_bounds)
    names = [f"{low}-{high - 1}" if high - low > 1 else str(low) for low, high in spans]
    return np.array([*names, f"{lower_bounds[-1]}+"])[np.digitize(counts, lower_bounds) - 1]
