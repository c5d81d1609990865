"""Intervals for the mean of per-row figures."""

from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
# Past this the bootstrap's answer is the normal one, and only its cost keeps growing.
LARGEST_RESAMPLED = 5000
# Few enough that their draws stay in the processor's cache.
RESAMPLES_AT_ONCE = 20


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def interval(values: np.ndarray, confidence: float = 0.95) -> Interval:
    """A seeded percentile bootstrap of the mean of at least one value.

    For a paired comparison, pass the differences.
    """
    values = np.asarray(values, np.float64)
    size, random = min(len(values), LARGEST_RESAMPLED), np.random.default_rng(0)
    means = [
        values.take(random.integers(len(values), size=(RESAMPLES_AT_ONCE, size))).mean(axis=1)
        for _ in range(RESAMPLES // RESAMPLES_AT_ONCE)
    ]
    mean = values.mean()
    # Smaller resamples spread more widely, by a factor that is known (the m-out-of-n bootstrap).
    spread = (np.concatenate(means) - mean) * np.sqrt(size / len(values))
    low, high = mean + np.quantile(spread, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(mean), float(low), float(high))
