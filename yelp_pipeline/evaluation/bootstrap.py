"""Intervals for the mean of per-row figures."""

from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
# Past this the bootstrap's answer is the normal one, and only its cost keeps growing.
LARGEST_RESAMPLED = 5000


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def interval(values: np.ndarray, confidence: float = 0.95) -> Interval:
    """A seeded percentile bootstrap of the mean of at least one value.

    For a paired comparison, pass the differences.
    """
    values = np.asarray(values, np.float64)
    size = min(len(values), LARGEST_RESAMPLED)
    draws = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, size), dtype=np.int32)
    mean = values.mean()
    # Smaller resamples spread more widely, by a factor that is known (the m-out-of-n bootstrap).
    spread = (values[draws].mean(axis=1) - mean) * np.sqrt(size / len(values))
    low, high = mean + np.quantile(spread, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(mean), float(low), float(high))
