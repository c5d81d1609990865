"""An optional capability of a recommender: scoring any restaurants for one request.

A look-up answers from the stored rows if the recommender lacks it. Users and restaurants are their
numbers in the snapshot, and positions are those of `core.geo.to_space`.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

VISITOR = -1


@dataclass(frozen=True)
class RequestContext:
    user: int
    """`VISITOR` for someone whom the release does not know."""
    metro: int
    is_home: bool
    """Whether this is the metro of the user's published list."""
    likes: np.ndarray
    """The restaurants that the request names as liked."""
    area: np.ndarray
    """Restaurants in the metro that stand for where the user is. If empty, their visits do."""
    position: np.ndarray | None = None
    """Exactly where they are. `area` then holds only the nearest restaurant."""
    has_category: bool = False
    """Whether the request names a category, so that the restaurants are of one kind."""


class Scorer(Protocol):
    def scores(self, businesses: np.ndarray) -> np.ndarray:
        """A score for each of these restaurants of the metro. It does not depend on the others."""

    def similar_likes(self, businesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each restaurant's `like_business` and `like_stars`, as in `Recommender.recommend`."""


@runtime_checkable
class RanksOnRequest(Protocol):
    def scorer(self, context: RequestContext) -> Scorer: ...

    def visited_positions(self, user: int) -> np.ndarray:
        """Where the user's reviews and tips were, newest first, without unknown positions."""
