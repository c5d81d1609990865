"""Where users have been."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.recommend.recommenders.ranker.arrays import (
    group_sums,
    runs,
    stable_order,
    starts_of,
)
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog

# More say nothing new about a user, and would let one of them set the cost of a whole block.
MAX_VISITS = 256


@dataclass(frozen=True)
class UserVisits:
    """A run of visits for each user, newest first. User `i` has `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    business: np.ndarray
    age: np.ndarray
    """In days."""
    stars: np.ndarray
    """0 for a tip."""

    @classmethod
    def by_user(cls, log: InteractionLog, day: int, user_count: int) -> "UserVisits":
        order = len(log.user) - 1 - stable_order(log.user[::-1])
        starts = starts_of(np.bincount(log.user, minlength=user_count))
        age = (day - log.time).astype(np.float32)
        return cls(starts, log.business[order], age[order], log.stars[order])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def of(self, users: np.ndarray, most: int = MAX_VISITS) -> "UserVisits":
        """The newest visits of these users, who become rows 0, 1, 2 and so on."""
        starts, places = runs(self.starts, users, most)
        return UserVisits(starts, self.business[places], self.age[places], self.stars[places])

    def where(self, wanted: np.ndarray) -> "UserVisits":
        starts = starts_of(wanted)[self.starts]
        return UserVisits(starts, self.business[wanted], self.age[wanted], self.stars[wanted])

    def split(self, metro: np.ndarray) -> tuple[np.ndarray, "UserVisits"]:
        """A run for each user in each metro, in order of metro, and whose each run is."""
        order = stable_order(metro[self.business])
        business, row = self.business[order], self.row[order]
        firsts = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(metro[business], prepend=-1))
        starts = np.append(firsts, len(order))
        return row[firsts], UserVisits(starts, business, self.age[order], self.stars[order])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def row(self) -> np.ndarray:
        """Whose each visit is."""
        return np.repeat(np.arange(len(self)), self.counts)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each user's visits."""
        return group_sums(self.row, values, len(self))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """Positive weights, scaled to sum to 1 for each user."""
        return (weights / self.total(weights)[self.row]).astype(np.float32)

    def matrix(self, weights: np.ndarray, width: int) -> csr_array:
        """Users by businesses. Repeated visits stay apart, and add up in any product."""
        entries = weights.astype(np.float32), self.business, self.starts
        return csr_array(entries, (len(self), width), copy=True)


def hyperbolic_decay(age: np.ndarray, days: float) -> np.ndarray:
    """A weight of 1/2 after `days` and 1/3 after twice that, so old visits still say something."""
    return (days / (days + age)).astype(np.float32)
