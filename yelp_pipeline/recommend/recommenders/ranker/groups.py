"""Training examples, and the likelihood by which both stages learn from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class RankingGroups:
    """A row for each user in a window: restaurants that they chose, among others."""

    features: dict[str, np.ndarray]
    context: dict[str, np.ndarray]
    labels: np.ndarray
    """The weight of each choice, and 0 for the others."""
    offset: np.ndarray
    """Added to each score: the log of how many restaurants the entry stands for, and what earlier
    stages gave it. Minus infinity marks padding."""

    def loss(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's negative log-likelihood, and its gradient by each score.

        Each choice is a softmax against the restaurants not chosen, so choices do not compete.
        """
        logits = scores + self.offset
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -60))
        rows, columns = self.picks
        picked, weights = odds[rows, columns], self.labels[rows, columns]
        odds[rows, columns] = 0
        negatives = odds.sum(axis=1)[rows]
        total = picked + negatives
        odds *= np.bincount(rows, weights / total, len(odds)).astype(np.float32)[:, None]
        odds[rows, columns] = -weights * negatives / total
        return np.bincount(rows, weights * np.log(total / picked), len(odds)), odds

    @cached_property
    def picks(self) -> tuple[np.ndarray, ...]:
        return np.nonzero(self.labels)
