"""Bootstrap confidence intervals for the mean of a per-row metric, and for ratios of counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

RESAMPLES = 2000
# Beyond this size the interval matches the normal approximation, and only the cost grows.
MAX_RESAMPLE_SIZE = 5000
# This many resamples fit in the processor's cache.
BATCH_SIZE = 20
# With a smaller denominator the resamples hardly vary, so the interval would be far too narrow.
MIN_DENOMINATOR = 30

Counts = tuple[np.ndarray, np.ndarray]
"""Each row's share of a ratio's numerator, and of its denominator."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    def as_metrics(self, name: str) -> dict[str, float]:
        return {name: self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


def interval(values: np.ndarray, confidence: float = 0.95) -> Interval:
    """A seeded percentile bootstrap of the mean of at least one value.

    For a paired comparison, pass the differences.
    """
    return _bootstrap([values], lambda mean: mean, confidence)


def ratio_interval(counts: Counts, confidence: float = 0.95) -> Interval:
    """A seeded bootstrap of sum(numerators) / sum(denominators), whose denominator is positive.

    It resamples whole rows, because the visits of one user are not independent.
    """
    mean, low, high = _bootstrap([*counts], np.divide, confidence)
    return Interval(mean, max(low, 0.0), high)


def ratio_difference(first: Counts, second: Counts, confidence: float = 0.95) -> Interval | None:
    """A seeded paired bootstrap of the first ratio minus the second, over the same rows.

    It is None if either denominator sums to less than `MIN_DENOMINATOR`.
    """
    if min(first[1].sum(), second[1].sum()) < MIN_DENOMINATOR:
        return None
    return _bootstrap([*first, *second], lambda a, b, c, d: a / b - c / d, confidence)


def with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    """The metrics `name`, `name_low` and `name_high`, or none if there are no values."""
    return interval(values).as_metrics(name) if len(values) else {}


def _bootstrap(
    columns: list[np.ndarray], statistic: Callable[..., Any], confidence: float
) -> Interval:
    """The percentile interval of a function of the columns' means."""
    columns = [np.asarray(column, np.float64) for column in columns]
    count, random = len(columns[0]), np.random.default_rng(0)
    size, resampled = min(count, MAX_RESAMPLE_SIZE), []
    # A ratio is undefined in a resample that draws no denominator, and that one is left out.
    with np.errstate(invalid="ignore"):
        for _ in range(RESAMPLES // BATCH_SIZE):
            rows = random.integers(count, size=(BATCH_SIZE, size))
            resampled.append(statistic(*(column.take(rows).mean(axis=1) for column in columns)))
    estimate = statistic(*(column.mean() for column in columns))
    # Smaller resamples spread more widely, by a factor that is known (the m-out-of-n bootstrap).
    spread = (np.concatenate(resampled) - estimate) * np.sqrt(size / count)
    low, high = estimate + np.nanquantile(spread, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(estimate), float(low), float(high))
