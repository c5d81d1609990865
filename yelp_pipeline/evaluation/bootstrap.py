"""Bootstrap confidence intervals for the mean of a per-row metric."""

from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
# Beyond this size the interval matches the normal approximation, and only the cost grows.
MAX_RESAMPLE_SIZE = 5000
# This many resamples fit in the processor's cache.
BATCH_SIZE = 20


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def interval(values: np.ndarray, confidence: float = 0.95) -> Interval:
    """A seeded percentile bootstrap of the mean of at least one value.

    For a paired comparison, pass the differences.
    """
    values = np.asarray(values, np.float64)
    size, random = min(len(values), MAX_RESAMPLE_SIZE), np.random.default_rng(0)
    means = [
        values.take(random.integers(len(values), size=(BATCH_SIZE, size))).mean(axis=1)
        for _ in range(RESAMPLES // BATCH_SIZE)
    ]
    mean = values.mean()
    # Smaller resamples spread more widely, by a factor that is known (the m-out-of-n bootstrap).
    spread = (np.concatenate(means) - mean) * np.sqrt(size / len(values))
    low, high = mean + np.quantile(spread, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(mean), float(low), float(high))


def with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    """The metrics `name`, `name_low` and `name_high`, or none if there are no values."""
    names = name, f"{name}_low", f"{name}_high"
    return dict(zip(names, interval(values), strict=True)) if len(values) else {}
