"""Learning from past windows: what was known on a first day, and where people then went."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core import progress
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.evaluation.ranking import values_at
from yelp_pipeline.learning.labels import LIKED
from yelp_pipeline.recommend.recommenders.ranker.arrays import runs
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog
from yelp_pipeline.recommend.recommenders.ranker.features import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.groups import RankingGroups
from yelp_pipeline.recommend.recommenders.ranker.logit import ConditionalLogit, fit_logit
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState
from yelp_pipeline.recommend.recommenders.ranker.trees import BoostingOptions, fit_trees

WINDOW_DAYS = 91
MOST_WINDOWS = 10
ENOUGH_USERS = 45_000
MOST_WINDOW_USERS = 15_000
LEAST_USERS = 5
USERS_AT_ONCE = 512

# A visit that disappointed still shows where the user would go.
UNLIKED_WEIGHT = 0.3
MOST_CHOICES = 6
RIVALS = 64
CANDIDATES = 48
BOOSTING = BoostingOptions(rounds=20, depth=3, rate=0.24)


@dataclass(frozen=True)
class LabelledBatch:
    """Some users on a past day, and the weight of each restaurant that they went on to review."""

    batch: UserBatch
    labels: csr_array


def window_starts(first: int, end: int) -> list[int]:
    """The first days of back-to-back windows, newest first. A short history gets short windows.

    The first third of the history has none, so that even the oldest has a past to be foreseen from.
    """
    length = int(np.clip((end - first) // 6, 1, WINDOW_DAYS))
    return list(range(end - length, first + (end - first) // 3, -length))[:MOST_WINDOWS]


def training_batches(
    log: InteractionLog, state_on: Callable[[int], RankerState], starts: list[int], end: int
) -> list[LabelledBatch]:
    batches: list[LabelledBatch] = []
    for start, stop in progress.track(list(zip(starts, [end, *starts], strict=False)), "Ranker"):
        batches += label_window(state_on(start), log.between(start, stop))
        if sum(len(each.batch.users) for each in batches) >= ENOUGH_USERS:
            break
    return batches


def label_window(
    state: RankerState, later: InteractionLog, most: int = MOST_WINDOW_USERS
) -> Iterator[LabelledBatch]:
    """For a sample of the users who reviewed something new to them in a metro that they knew."""
    places, visits, count = state.places, state.visits, len(state.places.chain)
    wanted = np.flatnonzero((later.business < count) & (later.stars > 0))
    wanted = wanted[places.is_offered[later.business[wanted]]]
    user, business = later.user[wanted].astype(np.int64), later.business[wanted]
    metro = places.metro[business].astype(np.int64)

    known = np.unique(user)
    history = visits.of(known, len(visits.business))
    visitor, key = known[history.row], metro << 32 | user
    usable = np.isin(key, places.metro[history.business].astype(np.int64) << 32 | visitor)
    reviewed = (visitor << 32 | history.business)[history.stars > 0]
    usable &= (metro >= 0) & ~np.isin(user << 32 | business, reviewed)

    keys, rows = np.unique(key[usable], return_inverse=True)
    weights = np.where(later.stars[wanted] >= LIKED, 1, UNLIKED_WEIGHT).astype(np.float32)
    labels = csr_array((weights[usable], (rows, business[usable])), (len(keys), count)).minimum(1)
    sample = np.sort(np.random.default_rng(0).permutation(len(keys))[:most])
    for start in range(0, len(sample), USERS_AT_ONCE):
        piece = sample[start : start + USERS_AT_ONCE]
        yield LabelledBatch(
            UserBatch(state, keys[piece] & 0xFFFFFFFF, keys[piece] >> 32), labels[piece]
        )


def fit_stages(
    batches: list[LabelledBatch], candidates: int = CANDIDATES, boosting: BoostingOptions = BOOSTING
) -> TwoStageModel:
    _require(sum(len(each.batch.users) for each in batches))
    retrieval = fit_logit(list(parallel_map(sampled_groups, batches)))
    best = list(parallel_map(partial(candidate_groups, retrieval, candidates), batches))
    _require(sum(len(each.labels) for each in best))
    reranker = fit_logit(best)
    return TwoStageModel(
        retrieval, reranker, fit_trees(list(parallel_map(reranker.applied_to, best)), boosting)
    )


def _require(users: int) -> None:
    if users < LEAST_USERS:
        raise PipelineError(
            f"Too little data to train the ranker: it needs {LEAST_USERS} users who came back to "
            f"review another restaurant, and can use {users}.",
            "Ingest more reviews or widen the scope, or set lists.recommender to item_neighbours.",
        )


def sampled_groups(labelled: LabelledBatch, negatives: int = RIVALS) -> RankingGroups:
    """Each user's choices, beside a sample that stands for the whole metro."""
    batch, labels, random = labelled.batch, labelled.labels, np.random.default_rng(0)
    places, size = batch.state.places, len(batch.users)
    shuffled = np.lexsort((random.random(labels.nnz), labels.tocoo().row))
    starts, entries = runs(labels.indptr, np.arange(size), MOST_CHOICES)
    is_choice = np.arange(MOST_CHOICES + negatives) < np.diff(starts)[:, None]
    candidates, weights = np.zeros(is_choice.shape, int), np.zeros(is_choice.shape, np.float32)
    candidates[is_choice] = labels.indices[shuffled[entries]]
    weights[is_choice] = labels.data[shuffled[entries]]

    chances = places.popularity.astype(float) ** 0.8 + 0.01
    for metro in np.unique(batch.metros):
        catalogue, rows = places.catalogue(metro), np.flatnonzero(batch.metros == metro)
        running = np.cumsum(chances[catalogue])
        marks = (np.arange(negatives) + random.random((len(rows), 1))) / negatives * running[-1]
        candidates[rows, MOST_CHOICES:] = catalogue[np.searchsorted(running, marks)]
    is_real = is_choice | (np.arange(is_choice.shape[1]) >= MOST_CHOICES)
    is_real &= ~batch.has_reviewed(candidates)
    offset = np.where(is_real, -np.log(chances[candidates]), -np.inf).astype(np.float32)
    weights *= _user_weights(weights.sum(axis=1))
    return RankingGroups(batch.features(candidates), batch.context, weights, offset)


def candidate_groups(logit: ConditionalLogit, count: int, labelled: LabelledBatch) -> RankingGroups:
    """The first stage's candidates and scores, for the users who chose at least one of them."""
    batch = labelled.batch
    candidates = retrieve(batch, logit.user_weights(batch.context), count)
    weights = values_at(candidates, labelled.labels) * _user_weights(labelled.labels.sum(axis=1))
    rows = np.flatnonzero(weights.any(axis=1))
    groups = RankingGroups(
        {name: values[rows] for name, values in batch.features(candidates.clip(0)).items()},
        {name: values[rows] for name, values in batch.context.items()},
        weights[rows].astype(np.float32),
        np.where(candidates[rows] < 0, -np.inf, 0).astype(np.float32),
    )
    return logit.applied_to(groups)


def _user_weights(groups: np.ndarray) -> np.ndarray:
    """As in NDCG, a hit is worth less to a user who has many."""
    return np.maximum(groups, 1)[:, None] ** -0.6
