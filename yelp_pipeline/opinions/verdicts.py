"""One verdict from all that a review says about a dish or an aspect."""

import numpy as np

PRAISE, COMPLAINT = 0.75, 0.25
"""A clause praises or complains when its probability of being positive passes these."""


def verdicts(groups: np.ndarray, sentiment: np.ndarray, size: int) -> np.ndarray:
    """Each numbered group's worst complaint, or else its best sentiment. NaN if it is empty.

    A mean would drown both in the many mentions that only say what happened.
    """
    low, high = np.full(size, np.inf), np.full(size, -np.inf)
    np.minimum.at(low, groups, sentiment)
    np.maximum.at(high, groups, sentiment)
    return np.select([low <= COMPLAINT, low <= high], [low, high], np.nan)
