"""Each user's reviews and tips, which the ranker treats as visits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.recommend.recommenders.ranker import arrays
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog

# Older visits add little, and one very active user would otherwise slow down a whole batch.
MAX_VISITS = 256


@dataclass(frozen=True)
class UserVisits:
    """A CSR row for each user, newest first. User `i` has `indptr[i]` up to `indptr[i + 1]`."""

    indptr: Annotated[np.ndarray, StoredAs("starts")]
    business: np.ndarray
    age: np.ndarray
    """In days."""
    stars: np.ndarray
    """0 for a tip."""

    @classmethod
    def from_log(cls, log: InteractionLog, day: int, user_count: int) -> "UserVisits":
        order = len(log.user) - 1 - arrays.stable_argsort(log.user[::-1])
        indptr = arrays.to_indptr(np.bincount(log.user, minlength=user_count))
        age = (day - log.time).astype(np.float32)
        return cls(indptr, log.business[order], age[order], log.stars[order])

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def of(self, users: np.ndarray, limit: int = MAX_VISITS) -> "UserVisits":
        """The newest visits of these users, who become rows 0, 1, 2 and so on."""
        return self._take(*arrays.csr_heads(self.indptr, users, limit))

    def where(self, mask: np.ndarray) -> "UserVisits":
        return self._take(arrays.to_indptr(mask)[self.indptr], mask)

    def split_by_metro(self, metro: np.ndarray) -> tuple[np.ndarray, "UserVisits"]:
        """Make a row for each user in each metro, sorted by metro. Return their users too."""
        order = arrays.stable_argsort(metro[self.business])
        metros, row = metro[self.business[order]], self.row[order]
        firsts = np.flatnonzero(np.diff(row, prepend=-1) | np.diff(metros, prepend=-1))
        return row[firsts], self._take(np.append(firsts, len(order)), order)

    def _take(self, indptr: np.ndarray, entries: np.ndarray) -> "UserVisits":
        return UserVisits(indptr, self.business[entries], self.age[entries], self.stars[entries])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.indptr)

    @cached_property
    def row(self) -> np.ndarray:
        """The row that each visit belongs to."""
        return np.repeat(np.arange(len(self)), self.counts)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        return arrays.group_sums(self.row, values, len(self))

    def normalise(self, weights: np.ndarray) -> np.ndarray:
        """Scale positive weights to sum to 1 in each row."""
        return (weights / self.row_sums(weights)[self.row]).astype(np.float32)

    def matrix(self, weights: np.ndarray, width: int) -> csr_array:
        """Users by businesses. Repeated visits are duplicate entries, which add up in a product."""
        entries = weights.astype(np.float32), self.business, self.indptr
        return csr_array(entries, (len(self), width), copy=True)
