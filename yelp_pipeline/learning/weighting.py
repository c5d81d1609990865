"""Damped means and time decay."""

import numpy as np


def damped_mean(
    totals: np.ndarray, counts: np.ndarray, damping: float, prior: np.ndarray | float = 0
) -> np.ndarray:
    """A Bayesian average: the mean after adding `damping` observations of the value `prior`."""
    return (totals + damping * prior) / (counts + damping)


def exponential_decay(age: np.ndarray, half_life: float) -> np.ndarray:
    """A weight that is 1 at age 0 and halves with every `half_life`."""
    return np.exp2(age / np.float32(-half_life))
