"""The ranker for one request, which may name liked restaurants and say where the user is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from yelp_pipeline.recommend.recommenders.on_request import VISITOR, RequestContext
from yelp_pipeline.recommend.recommenders.ranker import reasons
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.objective import ListObjective
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import ActiveFriends, RankerState
from yelp_pipeline.recommend.recommenders.ranker.visits import UserVisits

# A named like counts as a review with these stars and of this age.
LIKE_STARS, LIKE_AGE_DAYS = 5, 120


class RequestBatch(UserBatch):
    """One user. At home, and with no likes or place, their features are those of their list."""

    def __init__(self, state: RankerState, request: RequestContext) -> None:
        users, history = np.array([request.user]), _as_visits(request.likes)
        if request.user == VISITOR:
            state = _without_users(state)
        else:
            history = _joined(history, state.visits.of(users, len(state.visits.business)))
        super().__init__(state, users, np.array([request.metro]), history)
        self.request = request
        if not request.is_home or len(request.likes):
            # Tastes in food, price and chains hold in any metro.
            self.restaurant_visits = self.visits.where(self.visits.business < self.restaurant_count)
        if len(request.area):
            # The user's travel range comes from their own visits, so it is computed first.
            self.context = self.context
            self.located_visits = _as_visits(request.area)

    @cached_property
    def weighted_positions(self) -> tuple[np.ndarray, np.ndarray]:
        positions, weights = super().weighted_positions
        exact = self.request.position
        return positions if exact is None else exact[None], weights


@dataclass(frozen=True)
class RankerScorer:
    """Both stages score every restaurant, which for one user is as quick as retrieving some."""

    batch: RequestBatch
    stages: TwoStageModel
    objective: ListObjective | None

    def scores(self, businesses: np.ndarray) -> np.ndarray:
        terms = self.stages.terms(self.batch, businesses[None], self.objective)
        if self.batch.request.has_category:
            # A category has few safe restaurants, so there the risk penalty costs 4% of the gain.
            # The chance of a like and `lists.min_stars` still hold the poorly rated back.
            terms.pop("liking/risk", None)
        return np.asarray(sum(terms.values()))[0]

    def similar_likes(self, businesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cited, stars = reasons.similar_likes(self.batch, businesses[None])
        return cited[0], stars[0]


def _as_visits(businesses: np.ndarray) -> UserVisits:
    count = len(businesses)
    age, stars = np.full(count, LIKE_AGE_DAYS, np.float32), np.full(count, LIKE_STARS, np.int8)
    return UserVisits(np.array([0, count]), businesses.astype(np.int32), age, stars)


def _joined(first: UserVisits, second: UserVisits) -> UserVisits:
    names = "business", "age", "stars"
    columns = (np.append(getattr(first, name), getattr(second, name)) for name in names)
    return UserVisits(first.indptr + second.indptr, *columns)


def _without_users(state: RankerState) -> RankerState:
    """The state in which `VISITOR` has no friends and has written no texts."""
    friends = ActiveFriends(np.zeros(1, np.int64), state.friends.friend[:0])
    embeddings = {k: replace(v, user_texts=v.user_texts[:0]) for k, v in state.embeddings.items()}
    return replace(state, friends=friends, embeddings=embeddings)
