"""Who gave which restaurant how many stars: where both papers' recommenders start."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.recommend.lists.rules import places
from yelp_pipeline.snapshot.tables import Snapshot


@dataclass(frozen=True)
class UserRatings:
    """Each user's latest review of each restaurant, in order of user and restaurant."""

    starts: np.ndarray
    """User `u` has the rows from `starts[u]` up to `starts[u + 1]`."""
    businesses: np.ndarray
    stars: np.ndarray
    reviews: np.ndarray
    metros: np.ndarray
    """For each restaurant."""
    is_candidate: np.ndarray
    """For each restaurant: open, and reviewed by someone."""

    @classmethod
    def before(cls, snapshot: Snapshot, day: date) -> Self:
        rows = snapshot.reviews.iloc[snapshot.in_scope_between(None, day)]
        rows = rows.drop_duplicates(["user", "business"], keep="last")
        rows, restaurants = rows.sort_values(["user", "business"]), snapshot.restaurants
        is_reviewed = np.bincount(rows["business"], minlength=len(restaurants)) > 0
        return cls(
            starts=np.searchsorted(rows["user"], np.arange(snapshot.user_count + 1)),
            businesses=rows["business"].to_numpy(),
            stars=rows["stars"].to_numpy(),
            reviews=rows.index.to_numpy(np.int32),
            metros=restaurants["metro"].to_numpy(),
            is_candidate=restaurants["is_open"].to_numpy() & is_reviewed,
        )

    @property
    def users(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def given_by(self, users: np.ndarray) -> pd.DataFrame:
        """The users' rows. `turn` is the user's position among them."""
        turns = np.repeat(np.arange(len(users)), self.starts[users + 1] - self.starts[users])
        rows = self.starts[users][turns] + places(turns)
        columns = {"business": self.businesses, "stars": self.stars, "review": self.reviews}
        return pd.DataFrame({"turn": turns} | {name: each[rows] for name, each in columns.items()})

    def favourites(self, users: np.ndarray, metros: np.ndarray, count: int) -> pd.DataFrame:
        """Each user's `count` best rated restaurants in their metro. Ties go to the newer."""
        rows = self.given_by(users)
        rows = rows[self.metros[rows["business"]] == metros[rows["turn"]]]
        rows = rows.sort_values(["turn", "stars", "review"], ascending=[True, False, False])
        return rows[places(rows["turn"].to_numpy()) < count]

    def around(
        self, users: np.ndarray, seeds: pd.DataFrame, neighbours: np.ndarray
    ) -> pd.DataFrame:
        """The seeds' neighbours that are new to each user, once each, in the order found.

        `seeds` has `turn`, `business` and `stars`. `neighbours` has a row for each, -1 for none.
        """
        seed, column = np.nonzero(neighbours >= 0)
        turns, origins, stars = (
            seeds[name].to_numpy()[seed] for name in ("turn", "business", "stars")
        )
        found = pd.DataFrame(
            {
                "turn": turns,
                "user": users[turns],
                "business": neighbours[seed, column],
                "like_business": np.where(stars >= LIKED, origins, -1),
                "like_stars": np.where(stars >= LIKED, stars, 0),
            }
        )
        found = found.drop_duplicates(["turn", "business"])
        visited = self.given_by(users)[["turn", "business"]]
        return found.merge(visited, how="left_anti", on=["turn", "business"]).astype(found.dtypes)


def top_recommendations(found: pd.DataFrame, scores: np.ndarray, depth: int) -> pd.DataFrame:
    """Rows from `UserRatings.around` as a recommender's answer. Neither paper looks at distance."""
    ranked = found.assign(score=scores.astype(np.float32), distance_km=np.float32("nan"))
    ranked = ranked.sort_values(["turn", "score", "business"], ascending=[True, False, True])
    ranked = ranked[places(ranked["turn"].to_numpy()) < depth]
    return ranked.drop(columns="turn").reset_index(drop=True)


def damped_means(
    groups: np.ndarray,
    values: np.ndarray,
    count: int,
    shrinkage: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Each group's mean, as if it also held `shrinkage` zeros. An empty group gets 0."""
    totals = np.bincount(groups, values if weights is None else values * weights, count)
    sizes = np.bincount(groups, weights, count) + shrinkage
    return np.divide(totals, sizes, out=np.zeros(count), where=sizes > 0)
