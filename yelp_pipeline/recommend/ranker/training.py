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
from yelp_pipeline.recommend.ranker.candidates import find_candidates
from yelp_pipeline.recommend.ranker.choices import Choices
from yelp_pipeline.recommend.ranker.facts import Facts
from yelp_pipeline.recommend.ranker.features import Diners
from yelp_pipeline.recommend.ranker.logit import Logit, fit_logit
from yelp_pipeline.recommend.ranker.records import Log
from yelp_pipeline.recommend.ranker.stages import Stages
from yelp_pipeline.recommend.ranker.trees import Boosting, fit_trees
from yelp_pipeline.recommend.ranker.vectors import runs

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
BOOSTING = Boosting(rounds=20, depth=3, rate=0.24)


@dataclass(frozen=True)
class Lesson:
    """Some users on a past day, and the weight of each restaurant that they went on to review."""

    diners: Diners
    chosen: csr_array


def window_starts(first: int, end: int) -> list[int]:
    """The first days of back-to-back windows, newest first. A short history gets short windows.

    The first third of the history has none, so that even the oldest has a past to be foreseen from.
    """
    length = int(np.clip((end - first) // 6, 1, WINDOW_DAYS))
    return list(range(end - length, first + (end - first) // 3, -length))[:MOST_WINDOWS]


def past_lessons(
    log: Log, facts_on: Callable[[int], Facts], starts: list[int], end: int
) -> list[Lesson]:
    lessons: list[Lesson] = []
    for start, stop in progress.track(list(zip(starts, [end, *starts], strict=False)), "Ranker"):
        lessons += lessons_from(facts_on(start), log.between(start, stop))
        if sum(len(each.diners.users) for each in lessons) >= ENOUGH_USERS:
            break
    return lessons


def lessons_from(facts: Facts, later: Log, most: int = MOST_WINDOW_USERS) -> Iterator[Lesson]:
    """For a sample of the users who reviewed something new to them in a metro that they knew."""
    places, visits, count = facts.places, facts.visits, len(facts.places.chain)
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
    chosen = csr_array((weights[usable], (rows, business[usable])), (len(keys), count)).minimum(1)
    sample = np.sort(np.random.default_rng(0).permutation(len(keys))[:most])
    for start in range(0, len(sample), USERS_AT_ONCE):
        piece = sample[start : start + USERS_AT_ONCE]
        yield Lesson(Diners(facts, keys[piece] & 0xFFFFFFFF, keys[piece] >> 32), chosen[piece])


def learn(
    lessons: list[Lesson], candidates: int = CANDIDATES, boosting: Boosting = BOOSTING
) -> Stages:
    _require(sum(len(each.diners.users) for each in lessons))
    broad = fit_logit(list(parallel_map(against_sample, lessons)))
    best = list(parallel_map(partial(against_best, broad, candidates), lessons))
    _require(sum(len(each.chosen) for each in best))
    close = fit_logit(best)
    return Stages(broad, close, fit_trees(list(parallel_map(close.applied_to, best)), boosting))


def _require(users: int) -> None:
    if users < LEAST_USERS:
        raise PipelineError(
            f"Too little data to train the ranker: it needs {LEAST_USERS} users who came back to "
            f"review another restaurant, and can use {users}.",
            "Ingest more reviews or widen the scope, or set lists.recommender to item_neighbours.",
        )


def against_sample(lesson: Lesson, rivals: int = RIVALS) -> Choices:
    """Each user's choices, beside a sample that stands for the whole metro."""
    diners, chosen, random = lesson.diners, lesson.chosen, np.random.default_rng(0)
    places, size = diners.facts.places, len(diners.users)
    shuffled = np.lexsort((random.random(chosen.nnz), chosen.tocoo().row))
    starts, entries = runs(chosen.indptr, np.arange(size), MOST_CHOICES)
    is_choice = np.arange(MOST_CHOICES + rivals) < np.diff(starts)[:, None]
    candidates, weights = np.zeros(is_choice.shape, int), np.zeros(is_choice.shape, np.float32)
    candidates[is_choice] = chosen.indices[shuffled[entries]]
    weights[is_choice] = chosen.data[shuffled[entries]]

    chances = places.popularity.astype(float) ** 0.8 + 0.01
    for metro in np.unique(diners.metros):
        catalogue, rows = places.catalogue(metro), np.flatnonzero(diners.metros == metro)
        running = np.cumsum(chances[catalogue])
        marks = (np.arange(rivals) + random.random((len(rows), 1))) / rivals * running[-1]
        candidates[rows, MOST_CHOICES:] = catalogue[np.searchsorted(running, marks)]
    is_real = is_choice | (np.arange(is_choice.shape[1]) >= MOST_CHOICES)
    is_real &= ~diners.has_reviewed(candidates)
    offset = np.where(is_real, -np.log(chances[candidates]), -np.inf).astype(np.float32)
    weights *= _user_weights(weights.sum(axis=1))
    return Choices(diners.features(candidates), diners.context, weights, offset)


def against_best(logit: Logit, count: int, lesson: Lesson) -> Choices:
    """The first stage's candidates and scores, for the users who chose at least one of them."""
    diners = lesson.diners
    candidates = find_candidates(diners, logit.personal(diners.context), count)
    weights = values_at(candidates, lesson.chosen) * _user_weights(lesson.chosen.sum(axis=1))
    rows = np.flatnonzero(weights.any(axis=1))
    choices = Choices(
        {name: values[rows] for name, values in diners.features(candidates.clip(0)).items()},
        {name: values[rows] for name, values in diners.context.items()},
        weights[rows].astype(np.float32),
        np.where(candidates[rows] < 0, -np.inf, 0).astype(np.float32),
    )
    return logit.applied_to(choices)


def _user_weights(choices: np.ndarray) -> np.ndarray:
    """As in NDCG, a hit is worth less to a user who has many."""
    return np.maximum(choices, 1)[:, None] ** -0.6
