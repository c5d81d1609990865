"""What each part of the ranker adds, and what the signals that it leaves out would add.

It runs on windows of Phoenix and of the metros that lie outside their standard test windows. Each
variant is trained afresh on earlier days, and compared with the ranker user by user.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache, partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Bench, Row, timed_command
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import interval, ratio_difference
from yelp_pipeline.evaluation.held_out import HeldOutVisits
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.weighting import exponential_decay, group_means
from yelp_pipeline.rating.model import FittedRating
from yelp_pipeline.recommend.lists.builder import ListBuilder
from yelp_pipeline.recommend.lists.fill import ListRules
from yelp_pipeline.recommend.lists.state import ListState
from yelp_pipeline.recommend.recommenders.ranker import objective, training
from yelp_pipeline.recommend.recommenders.ranker.arrays import centre_by_metro
from yelp_pipeline.recommend.recommenders.ranker.dataset import read_dataset
from yelp_pipeline.recommend.recommenders.ranker.embeddings import UserItemEmbedding
from yelp_pipeline.recommend.recommenders.ranker.item_features import RETIRED_FEATURES
from yelp_pipeline.recommend.recommenders.ranker.lsa import LsaEncoder
from yelp_pipeline.recommend.recommenders.ranker.model import Ranker, RankerParameters
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState, build_state
from yelp_pipeline.release.reader import Release
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.settings import Settings
from yelp_pipeline.settings.hyperparameters import RankerSettings

# Each fold has one model, and lists the boundaries of the windows on which it is evaluated.
FOLDS = {
    "Phoenix": ["2011-01-01 2011-05-01 2011-09-01", "2011-09-01 2012-01-01 2012-05-01"],
    "Metros": [
        "2019-01-01 2019-05-01",
        "2019-05-01 2019-09-01",
        "2020-01-01 2020-07-01 2021-01-01 2021-06-01",
    ],
}
# `popularity` is the base of the model, and neither set has `friends`.
GROUPS = [
    "place",
    "text",
    "visitors",
    "categories",
    "locals",
    "stars",
    "newness",
    "chain",
    "attributes",
]

StateOn = Callable[[int], RankerState]


@dataclass
class Window:
    day: int
    held_out: HeldOutVisits
    lists: ListState
    objective: objective.ListObjective


@dataclass
class UserScores:
    """Values for the users of all windows, one window after another."""

    ndcg: np.ndarray
    likelihood: np.ndarray
    """The log-likelihood of the user's visits under retrieval. It is far less noisy than NDCG."""
    disappointed: np.ndarray
    visits: np.ndarray
    coverage: np.ndarray
    """One for each window."""


class Experiment:
    """One data set's windows and states, which all variants share."""

    def __init__(self, inputs: StepInputs, folds: list[str]) -> None:
        self.inputs, snapshot = inputs, inputs.snapshot
        self.profiler = RestaurantProfiler.load(inputs.model_folder("recommender") / "profiler")
        first = snapshot.reviews["date"].iloc[0].date()
        self.folds: list[tuple[list[int], list[Window]]] = []
        for fold in folds:
            days = [date.fromisoformat(day) for day in fold.split()]
            # As in a release, a model's labels end before the days on which the gate measures it.
            until = days[0] - timedelta(inputs.settings.training.holdout_days)
            rating, end = FittedRating.train(inputs, until), day_number(until)
            windows = [self._window(*span, rating) for span in pairwise(days)]
            self.folds.append(([end, *training.window_starts(day_number(first), end)], windows))
        earliest = as_date(min(boundaries[-1] for boundaries, _ in self.folds))
        self.encoder = LsaEncoder.fit(inputs, self.profiler.vocabulary.word_ids, earliest)
        self.dataset = read_dataset(inputs, self.profiler, self.encoder, earliest, snapshot.as_of)
        self.state: StateOn = cache(partial(build_state, self.dataset))

    def _window(self, start: date, stop: date, rating: FittedRating) -> Window:
        snapshot = self.inputs.snapshot
        lists, spans = ListState.build(snapshot, start), [(None, start), (start, stop)]
        earlier, later = (snapshot.reviews.iloc[snapshot.in_scope_between(*s)] for s in spans)
        users, candidates = np.unique(earlier["user"]), lists.column("catalogue", "is_candidate")
        held_out = HeldOutVisits.from_reviews(earlier, later, users, candidates).sample(len(users))
        terms = objective.ListObjective.on(start, rating, self.inputs, self.inputs.settings.ranker)
        return Window(day_number(start), held_out, lists, terms)

    def train(self, state_on: StateOn) -> list[TwoStageModel]:
        models = []
        for boundaries, _ in self.folds:
            batches: list[training.LabelledBatch] = []
            for stop, start in pairwise(boundaries):
                batches += training.label_window(
                    state_on(start), self.dataset.log.between(start, stop)
                )
            models.append(training.fit_stages(batches))
        return models

    def evaluate(
        self, models: list[TwoStageModel], state_on: StateOn, **changed: float
    ) -> UserScores:
        settings = self.inputs.settings.ranker.model_copy(update=changed)
        scores = [
            self._score(stages, window, state_on(window.day), settings)
            for stages, (_, windows) in zip(models, self.folds, strict=True)
            for window in windows
        ]
        return UserScores(*map(np.concatenate, zip(*scores, strict=True)))

    def _score(
        self, stages: TwoStageModel, window: Window, state: RankerState, settings: RankerSettings
    ) -> list[np.ndarray]:
        held_out, audience = window.held_out, window.lists.audience
        parameters = RankerParameters(self.encoder, stages, window.objective.rating)
        ranker = Ranker(parameters, state, replace(window.objective, settings=settings))
        rules = ListRules.of(dict(self.inputs.settings.lists))
        builder = ListBuilder(ranker, window.lists, rules, ranker.star_predictor)
        lists = held_out.to_lists(builder.make(audience[audience["user"].isin(held_out.users)]))
        later = self.dataset.log.between(window.day, window.day + training.WINDOW_DAYS)
        groups = map(training.sampled_groups, training.label_window(state, later))
        losses = [
            each.loss(stages.retrieval.score(each.features, each.context))[0] for each in groups
        ]
        coverage = ranking.coverage(lists[held_out.is_scored], held_out.candidate_count)
        counts = held_out.disappointments(lists)
        return [held_out.ndcg(lists), -np.concatenate(losses), *counts, np.array([coverage])]


def accuracy(bench: Bench) -> Iterator[Row]:
    metros = bench.work / "metros-whole"
    timed_command("run", "--home", metros, "--source", bench.data / "metros")
    for name, home in {"Phoenix": bench.phoenix_home, "Metros": metros}.items():
        settings = Settings(home=home)
        settings.apply_limits()
        yield from ablate(name, Release.live(settings.paths).inputs(settings))


def ablate(name: str, inputs: StepInputs) -> Iterator[Row]:
    experiment = Experiment(inputs, FOLDS[name])
    models = experiment.train(experiment.state)
    whole = experiment.evaluate(models, experiment.state)
    share = whole.disappointed.sum() / whole.visits.sum()
    figures = f"disappointed {share:.1%}, coverage {whole.coverage.mean():.1%}"
    work = f"{name}: the ranker, {len(whole.ndcg):,} lists"
    yield Row(work, f"NDCG@10 {whole.ndcg.mean():.4f}", figures, "", None)
    for variant, scores in variants(experiment, models):
        yield compare(f"{name}: {variant}", scores, whole)


def compare(name: str, variant: UserScores, whole: UserScores) -> Row:
    ndcg = "NDCG@10 {:+.4f} ({:+.4f} to {:+.4f})".format(*interval(variant.ndcg - whole.ndcg))
    if (change := variant.likelihood - whole.likelihood).any():
        beside = "log-likelihood {:+.4f} ({:+.4f} to {:+.4f})".format(*interval(change))
    else:
        beside = f"coverage {variant.coverage.mean():.1%}"
        if share := ratio_difference(
            *((each.disappointed, each.visits) for each in (variant, whole))
        ):
            beside += ", disappointed {:+.1%} ({:+.1%} to {:+.1%})".format(*share)
    return Row(name, ndcg, beside, "", None)


def variants(
    experiment: Experiment, models: list[TwoStageModel]
) -> Iterator[tuple[str, UserScores]]:
    state = experiment.state

    def retrained(state_on: StateOn) -> UserScores:
        return experiment.evaluate(experiment.train(state_on), state_on)

    with patch.object(objective, "LIKE_SLOPE", 0):
        scores = experiment.evaluate(models, state, risk_penalty=0)
    yield "without predicted stars", scores
    yield "without the risk penalty", experiment.evaluate(models, state, risk_penalty=0)
    yield "without the long-tail bonus", experiment.evaluate(models, state, long_tail_weight=0)
    yield "without the reranker", experiment.evaluate([*map(first_stage_only, models)], state)

    used = {str(name) for stages in models for name in stages.reranker.features}
    left_out = {"with the age of a restaurant": set[str]()}
    for group in GROUPS:
        if names := {name for name in used if name.startswith(f"{group}/")}:
            left_out[f"without `{group}`"] = RETIRED_FEATURES | names
    for name, features in left_out.items():
        with patch.object(training, "RETIRED_FEATURES", features):
            scores = retrained(state)
        yield name, scores

    if experiment.inputs.tokens.has_text.any():
        for name, state_on in added_signals(experiment).items():
            yield name, retrained(cache(state_on))


def first_stage_only(stages: TwoStageModel) -> TwoStageModel:
    silent = replace(stages.reranker, weights=np.zeros_like(stages.reranker.weights))
    return replace(stages, reranker=silent)


def added_signals(experiment: Experiment) -> dict[str, StateOn]:
    """They come from models that saw later reviews, which can only flatter them."""
    inputs, state, profiler = experiment.inputs, experiment.state, experiment.profiler

    def with_embedding(vectors: Callable[[date], np.ndarray]) -> StateOn:
        return lambda day: add_embedding(state(day), vectors(as_date(day)))

    def with_means(*columns: np.ndarray) -> StateOn:
        return lambda day: add_item_features(
            state(day), [mean_of(inputs, as_date(day), c) for c in columns]
        )

    profiles, scores = cache(partial(profiler.describe, inputs)), inputs.review_scores
    quality, stars = scores["quality"].to_numpy(), inputs.snapshot.reviews["stars"].to_numpy()
    clusters = np.eye(profiler.cluster_count)
    return {
        "with review quality": with_means(quality, quality * (stars - stars.mean())),
        "with sentiment": with_means(scores["sentiment"].to_numpy(), scores["opinion"].to_numpy()),
        "with clusters": with_embedding(lambda day: clusters[profiles(day).cluster]),
        "with topics": with_embedding(lambda day: np.sqrt(profiles(day).topics)),
    }


def as_date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def mean_of(inputs: StepInputs, day: date, values: np.ndarray) -> np.ndarray:
    """Each restaurant's recency-weighted, damped mean of a value that some reviews have."""
    snapshot = inputs.snapshot
    rows = snapshot.in_scope_between(None, day)
    rows = rows[np.isfinite(values[rows])]
    reviews, count = snapshot.reviews.iloc[rows], snapshot.restaurant_count
    weights = exponential_decay((np.datetime64(day) - reviews["date"]).dt.days.to_numpy(), 365)
    centred = values[rows] - np.average(values[rows], weights=weights)
    return group_means(reviews["business"].to_numpy(), centred, count, 4, weights)


def add_item_features(state: RankerState, columns: list[np.ndarray]) -> RankerState:
    restaurants = state.restaurants
    added = centre_by_metro(
        np.column_stack(columns),
        restaurants.metro[: len(restaurants.chain)],
        restaurants.popularity,
    )
    names = np.append(
        restaurants.feature_names, [f"added/{number}" for number in range(len(columns))]
    )
    features = np.vstack([restaurants.features, added.T])
    return replace(state, restaurants=replace(restaurants, features=features, feature_names=names))


def add_embedding(state: RankerState, vectors: np.ndarray) -> RankerState:
    restaurants = state.restaurants
    embedding = UserItemEmbedding.from_vectors(
        vectors, restaurants.metro[: len(restaurants.chain)], restaurants.popularity
    )
    return replace(state, embeddings=state.embeddings | {"added": embedding})
