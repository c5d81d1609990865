"""The matrix of users by restaurants that both of the papers' recommenders start from."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import cumcount
from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.snapshot.tables import LIKED_STARS, Snapshot


@dataclass(frozen=True)
class UserRatings:
    """Each user's latest review of each restaurant, as CSR rows sorted by restaurant."""

    indptr: Annotated[np.ndarray, StoredAs("starts")]
    businesses: np.ndarray
    stars: np.ndarray
    reviews: np.ndarray
    metros: np.ndarray
    """This and `is_candidate` (open and reviewed) have a value for each restaurant."""
    is_candidate: np.ndarray

    @classmethod
    def before(cls, snapshot: Snapshot, day: date) -> Self:
        rows = snapshot.reviews.iloc[snapshot.in_scope_between(None, day)]
        rows = rows.drop_duplicates(["user", "business"], keep="last")
        rows, restaurants = rows.sort_values(["user", "business"]), snapshot.restaurants
        is_reviewed = np.bincount(rows["business"], minlength=len(restaurants)) > 0
        return cls(
            indptr=np.searchsorted(rows["user"], np.arange(snapshot.user_count + 1)),
            businesses=rows["business"].to_numpy(),
            stars=rows["stars"].to_numpy(),
            reviews=rows.index.to_numpy(np.int32),
            metros=restaurants["metro"].to_numpy(),
            is_candidate=restaurants["is_open"].to_numpy() & is_reviewed,
        )

    @property
    def users(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))

    def rows_of(self, users: np.ndarray) -> pd.DataFrame:
        """These users' ratings. `slot` is the position of the rating's user in `users`."""
        slots = np.repeat(np.arange(len(users)), self.indptr[users + 1] - self.indptr[users])
        rows = self.indptr[users][slots] + cumcount(slots)
        columns = {"business": self.businesses, "stars": self.stars, "review": self.reviews}
        return pd.DataFrame({"slot": slots} | {name: each[rows] for name, each in columns.items()})

    def favourites(self, users: np.ndarray, metros: np.ndarray, count: int) -> pd.DataFrame:
        """Each user's `count` best rated restaurants in their metro. Ties go to the newer."""
        rows = self.rows_of(users)
        rows = rows[self.metros[rows["business"]] == metros[rows["slot"]]]
        rows = rows.sort_values(["slot", "stars", "review"], ascending=[True, False, False])
        return rows[cumcount(rows["slot"].to_numpy()) < count]

    def unvisited_neighbours(
        self, users: np.ndarray, seeds: pd.DataFrame, neighbours: np.ndarray
    ) -> pd.DataFrame:
        """The seeds' neighbours that are new to each user, once each, in the order found.

        `seeds` has `slot`, `business` and `stars`. `neighbours` has a row for each, padded with -1.
        """
        seed, column = np.nonzero(neighbours >= 0)
        repeated = seeds.iloc[seed]
        slots, origins, stars = (repeated[n].to_numpy() for n in ("slot", "business", "stars"))
        found = pd.DataFrame(
            {
                "slot": slots,
                "user": users[slots],
                "business": neighbours[seed, column],
                "like_business": np.where(stars >= LIKED_STARS, origins, -1),
                "like_stars": np.where(stars >= LIKED_STARS, stars, 0),
            }
        )
        found = found.drop_duplicates(["slot", "business"])
        visited = self.rows_of(users)[["slot", "business"]]
        return found.merge(visited, how="left_anti", on=["slot", "business"]).astype(found.dtypes)


def top_recommendations(found: pd.DataFrame, scores: np.ndarray, depth: int) -> pd.DataFrame:
    """Keep the top `depth` of each user's `unvisited_neighbours`."""
    ranked = found.assign(score=scores.astype(np.float32))
    ranked = ranked.sort_values(["slot", "score", "business"], ascending=[True, False, True])
    ranked = ranked[cumcount(ranked["slot"].to_numpy()) < depth]
    return ranked.drop(columns="slot").reset_index(drop=True)
