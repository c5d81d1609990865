"""Training on past windows, with features as of a window's first day and labels from within it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core import progress
from yelp_pipeline.core.arrays import pair_keys, sample, split_keys
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.evaluation.ranking import values_at
from yelp_pipeline.recommend.recommenders.ranker.arrays import csr_heads
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog, RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.item_features import RETIRED_FEATURES
from yelp_pipeline.recommend.recommenders.ranker.logit import (
    ConditionalLogit,
    Named,
    RankingGroups,
    fit_logit,
)
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState, build_state
from yelp_pipeline.settings.hyperparameters import RankerSettings
from yelp_pipeline.snapshot.tables import LIKED_STARS

WINDOW_DAYS = 91
# A window is at most a sixth of the history. The first third only provides features.
WINDOW_DIVISOR, WARM_UP_DIVISOR = 6, 3
MIN_USERS, MAX_WINDOW_USERS, ENOUGH_USERS = 5, 15_000, 45_000
BATCH_SIZE = 512

# A visit that disappointed still shows where the user would go.
UNLIKED_WEIGHT = 0.3
# As in NDCG, a hit is worth less to a user who has many.
POSITIVES_EXPONENT = -0.6
MAX_POSITIVES, NEGATIVES, CANDIDATES = 6, 64, 48
# Negatives are sampled in proportion to popularity to this power, plus the floor.
SAMPLING_EXPONENT, SAMPLING_FLOOR = 0.8, 0.01


@dataclass(frozen=True)
class LabelledBatch:
    """Some users on a past day, and the weight of each restaurant that they went on to review."""

    batch: UserBatch
    labels: csr_array


def window_starts(first: int, end: int, settings: RankerSettings = RankerSettings()) -> list[int]:
    """The first days of back-to-back windows, newest first."""
    length = int(np.clip((end - first) // WINDOW_DIVISOR, 1, WINDOW_DAYS))
    earliest = first + (end - first) // WARM_UP_DIVISOR
    return list(range(end - length, earliest, -length))[: settings.windows]


def training_batches(dataset: RankerDataset, starts: list[int], end: int) -> list[LabelledBatch]:
    batches: list[LabelledBatch] = []
    for start, stop in progress.track(list(zip(starts, [end, *starts], strict=False)), "Ranker"):
        batches += label_window(build_state(dataset, start), dataset.log.between(start, stop))
        if sum(len(each.batch.users) for each in batches) >= ENOUGH_USERS:
            break
    return batches


def label_window(
    state: RankerState, later: InteractionLog, max_users: int = MAX_WINDOW_USERS
) -> Iterator[LabelledBatch]:
    """Sample the users who reviewed a candidate that was new to them, in a metro they knew."""
    restaurants, visits, count = state.restaurants, state.visits, len(state.restaurants.chain)
    wanted = np.flatnonzero((later.business < count) & (later.stars > 0))
    wanted = wanted[restaurants.is_candidate[later.business[wanted]]]
    user, business = later.user[wanted], later.business[wanted]
    metro = restaurants.metro[business]

    known = np.unique(user)
    history = visits.of(known, len(visits.business))
    visitor, metro_user = known[history.row], pair_keys(metro, user)
    usable = np.isin(metro_user, pair_keys(restaurants.metro[history.business], visitor))
    reviewed = pair_keys(visitor, history.business)[history.stars > 0]
    usable &= (metro >= 0) & ~np.isin(pair_keys(user, business), reviewed)

    keys, rows = np.unique(metro_user[usable], return_inverse=True)
    weights = np.where(later.stars[wanted] >= LIKED_STARS, 1, UNLIKED_WEIGHT).astype(np.float32)
    labels = csr_array((weights[usable], (rows, business[usable])), (len(keys), count)).minimum(1)
    sampled = sample(np.arange(len(keys)), max_users)
    sampled = sampled[state.order_by_pool(*reversed(split_keys(keys[sampled])))]
    for start in range(0, len(sampled), BATCH_SIZE):
        part = sampled[start : start + BATCH_SIZE]
        metros, users = split_keys(keys[part])
        yield LabelledBatch(UserBatch(state, users, metros), labels[part])


def fit_stages(
    batches: list[LabelledBatch],
    candidates: int = CANDIDATES,
    settings: RankerSettings = RankerSettings(),
) -> TwoStageModel:
    _require_users(sum(len(each.batch.users) for each in batches))
    retrieval = fit_logit(parallel_map(sampled_groups, batches), settings)
    groups = list(parallel_map(partial(candidate_groups, retrieval, candidates), batches))
    _require_users(sum(len(each.labels) for each in groups))
    return TwoStageModel(retrieval, fit_logit(groups, settings))


def _require_users(users: int) -> None:
    if users < MIN_USERS:
        raise PipelineError(
            f"Too little data to train the ranker: it needs {MIN_USERS} users who came back to "
            f"review another restaurant, and can use {users}.",
            "Ingest more reviews or widen the scope, or set lists.recommender to item_neighbours.",
        )


def sampled_groups(labelled: LabelledBatch) -> RankingGroups:
    """Examples for retrieval (sampled softmax): positives, then negatives drawn from the metro."""
    batch, labels, random = labelled.batch, labelled.labels, np.random.default_rng(0)
    shuffled = np.lexsort((random.random(labels.nnz), labels.tocoo().row))
    indptr, entries = csr_heads(labels.indptr, np.arange(len(batch.users)), MAX_POSITIVES)
    is_positive = np.arange(MAX_POSITIVES + NEGATIVES) < np.diff(indptr)[:, None]
    businesses, weights = np.zeros(is_positive.shape, int), np.zeros(is_positive.shape, np.float32)
    businesses[is_positive] = labels.indices[shuffled[entries]]
    weights[is_positive] = labels.data[shuffled[entries]]

    # Systematic sampling takes evenly spaced points, from a random start, on the cumulative sum.
    chances = batch.restaurants.popularity.astype(float) ** SAMPLING_EXPONENT + SAMPLING_FLOOR
    for metro in np.unique(batch.metros):
        catalogue, rows = batch.restaurants.catalogue(metro), np.flatnonzero(batch.metros == metro)
        cumulative = np.cumsum(chances[catalogue])
        points = (np.arange(NEGATIVES) + random.random((len(rows), 1))) / NEGATIVES * cumulative[-1]
        businesses[rows, MAX_POSITIVES:] = catalogue[np.searchsorted(cumulative, points)]
    is_real = is_positive | (np.arange(is_positive.shape[1]) >= MAX_POSITIVES)
    is_real &= ~batch.has_reviewed(businesses)
    offset = np.where(is_real, -np.log(chances[businesses]), -np.inf).astype(np.float32)
    weights *= _user_weights(weights.sum(axis=1))
    features = _trained(compute_features(batch, businesses, for_retrieval=True))
    return RankingGroups(features, batch.context, weights, offset)


def candidate_groups(logit: ConditionalLogit, count: int, labelled: LabelledBatch) -> RankingGroups:
    """Examples for reranking: the retrieved candidates, of the users with a positive among them."""
    batch, labels = labelled.batch, labelled.labels
    candidates = retrieve(batch, logit.user_weights(batch.context), count)
    weights = values_at(candidates, labels) * _user_weights(labels.sum(axis=1))
    rows = np.flatnonzero(weights.any(axis=1))
    features = _trained(compute_features(batch, candidates.clip(0)))
    features = {name: values[rows] for name, values in features.items()}
    context = {name: values[rows] for name, values in batch.context.items()}
    # With retrieval's scores as the offset, the reranker learns a correction to them.
    offset = np.where(candidates[rows] < 0, -np.inf, logit.score(features, context))
    return RankingGroups(features, context, weights[rows].astype(np.float32), offset)


def _trained(features: Named) -> Named:
    return {name: values for name, values in features.items() if name not in RETIRED_FEATURES}


def _user_weights(positives: np.ndarray) -> np.ndarray:
    return np.maximum(positives, 1)[:, None] ** POSITIVES_EXPONENT
