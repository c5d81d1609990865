"""What users did after a day, and how lists made on that day score against it.

A hit is a candidate restaurant that was new to the user, and that the user then gave 4 or 5 stars.
The gate, the backtest of earlier releases and the studies all use this one definition.
"""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from yelp_pipeline.core.arrays import pair_keys, sample
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import Counts, ratio_interval, with_interval
from yelp_pipeline.learning.vectors import normalize_sparse_rows
from yelp_pipeline.snapshot.tables import LIKED_STARS, Snapshot

CUTOFF = 10
DISAPPOINTED_STARS = 2
"""A visit with at most this many stars disappointed the user."""


@dataclass(frozen=True)
class HeldOutVisits:
    users: np.ndarray
    """Sorted. `stars` and all lists have a row for each."""
    stars: csr_array
    """The best stars that the user later gave each candidate restaurant that was new to them."""
    candidate_count: int

    @classmethod
    def since(
        cls, snapshot: Snapshot, day: date, users: np.ndarray, candidates: np.ndarray
    ) -> Self:
        """Hold out the reviews in scope from `day` on. `candidates` is a mask of restaurants."""
        reviews = snapshot.reviews[["user", "business", "stars"]]
        earlier = reviews.iloc[snapshot.in_scope_between(None, day)]
        later = reviews.iloc[snapshot.in_scope_between(day, snapshot.as_of)]
        return cls.from_reviews(earlier, later, users, candidates)

    @classmethod
    def from_reviews(
        cls, earlier: pd.DataFrame, later: pd.DataFrame, users: np.ndarray, candidates: np.ndarray
    ) -> Self:
        later = later[np.isin(later["user"], users) & candidates[later["business"]]]
        earlier = earlier[np.isin(earlier["user"], later["user"])]
        new, old = (
            pair_keys(*each[["user", "business"]].to_numpy().T) for each in (later, earlier)
        )
        best = (
            later[~np.isin(new, old)].groupby(["user", "business"], as_index=False)["stars"].max()
        )
        cells = np.searchsorted(users, best["user"]), best["business"]
        stars = csr_array((best["stars"], cells), (len(users), len(candidates)))
        return cls(users, stars, int(candidates.sum()))

    def sample(self, limit: int) -> Self:
        """Keep at most `limit` of the users who have a held-out visit."""
        rows = sample(np.flatnonzero(np.diff(self.stars.indptr)), limit)
        return replace(self, users=self.users[rows], stars=self.stars[rows])

    @cached_property
    def is_scored(self) -> np.ndarray:
        """Which users have a possible hit. Ranking metrics are for them alone."""
        return (self.stars >= LIKED_STARS).count_nonzero(axis=1) > 0

    @cached_property
    def hits(self) -> csr_array:
        return self.stars[self.is_scored] >= LIKED_STARS

    def to_lists(self, table: Any) -> np.ndarray:
        """Make lists from any table of these users with the columns user, rank and business."""
        listed, ranks, businesses = (np.asarray(table[n]) for n in ("user", "rank", "business"))
        return ranking.as_lists(self.users, listed, ranks, businesses, CUTOFF)

    def ndcg(self, lists: np.ndarray) -> np.ndarray:
        return ranking.ndcg(lists[self.is_scored], self.hits)

    def disappointments(self, lists: np.ndarray) -> Counts:
        """For every user, their disappointed visits to listed restaurants, and all such visits."""
        given = ranking.values_at(lists, self.stars)
        return ((given > 0) & (given <= DISAPPOINTED_STARS)).sum(axis=1), (given > 0).sum(axis=1)

    def metrics(self, lists: np.ndarray, categories: pa.ChunkedArray) -> dict[str, float]:
        """Every metric that has data. Those of stars also count the users who liked nothing."""
        scored = lists[self.is_scored]
        per_row = {
            "ndcg_at_10": self.ndcg(lists),
            "recall_at_10": ranking.recall(scored, self.hits),
            "hit_rate_at_10": ranking.hit_rate(scored, self.hits),
            "satisfaction": ranking.satisfaction(lists, self.stars),
            "diversity": ranking.diversity(scored, _category_vectors(categories)),
            "list_overlap": ranking.list_overlap(scored),
        }
        metrics = {
            "coverage": ranking.coverage(scored, self.candidate_count),
            "satisfaction_visits": float(len(per_row["satisfaction"])),
        }
        for name, values in per_row.items():
            metrics |= with_interval(name, values)
        if len(per_row["satisfaction"]):
            metrics |= ratio_interval(self.disappointments(lists)).as_metrics("share_disappointed")
        return metrics


def _category_vectors(categories: pa.ChunkedArray) -> csr_array:
    """A unit vector of each restaurant's categories, without those that all restaurants have."""
    tags = categories.combine_chunks()
    owners, names = tags.value_parent_indices().to_numpy(), tags.flatten().dictionary_encode()
    shape = len(tags), len(names.dictionary)
    members = csr_array((np.ones(len(owners), bool), (owners, names.indices.to_numpy())), shape)
    members = members[:, members.sum(axis=0) < len(tags)]
    return normalize_sparse_rows(members.astype(float))
