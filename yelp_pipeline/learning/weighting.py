"""Damped means and time decay."""

import numpy as np


def damped_mean(
    totals: np.ndarray, counts: np.ndarray, damping: float, prior: np.ndarray | float = 0
) -> np.ndarray:
    """A Bayesian average: the mean after adding `damping` observations of the value `prior`."""
    return (totals + damping * prior) / (counts + damping)


def group_means(
    groups: np.ndarray, values: np.ndarray, count: int, damping: float, weights: np.ndarray | None
) -> np.ndarray:
    """The weighted mean of each of `count` groups, damped towards 0. An empty group gets 0."""
    totals = np.bincount(groups, values if weights is None else values * weights, count)
    sizes = np.bincount(groups, weights, count)
    return damped_mean(totals, np.where(sizes > 0, sizes, 1), damping)


def exponential_decay(age: np.ndarray, half_life: float) -> np.ndarray:
    """A weight that is 1 at age 0 and halves with every `half_life`."""
    return np.exp2(age / np.float32(-half_life))
