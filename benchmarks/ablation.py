"""What each part of the ranker adds, and what the signals that it leaves out would add.

It runs on Phoenix's last four quarters before the standard split, so the test window plays no part.
Each variant is trained afresh on earlier quarters, and compared with the ranker user by user.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from benchmarks.harness import STANDARD_SPLIT, Bench, Row
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.bootstrap import interval
from yelp_pipeline.learning.days import day_number
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.learning.weighting import exponential_decay, group_means
from yelp_pipeline.recommend.recommenders.ranker import training
from yelp_pipeline.recommend.recommenders.ranker.arrays import centre_by_metro
from yelp_pipeline.recommend.recommenders.ranker.dataset import RankerDataset, read_dataset
from yelp_pipeline.recommend.recommenders.ranker.embeddings import UserItemEmbedding
from yelp_pipeline.recommend.recommenders.ranker.lsa import LsaEncoder
from yelp_pipeline.recommend.recommenders.ranker.model import CANDIDATES
from yelp_pipeline.recommend.recommenders.ranker.stages import TwoStageModel
from yelp_pipeline.recommend.recommenders.ranker.state import RankerState, build_state
from yelp_pipeline.release.reader import Release
from yelp_pipeline.restaurants.profiles import RestaurantProfiler
from yelp_pipeline.settings import Settings

QUARTER = timedelta(training.WINDOW_DAYS)
STARTS = [STANDARD_SPLIT - back * QUARTER for back in range(1, 13)]
# Indices into `STARTS`. Each pair is evaluated by a model trained on the quarters before it.
FOLDS = (0, 1), (2, 3)

StateOn = Callable[[date], RankerState]


@dataclass
class UserScores:
    """A value for each user in each evaluated quarter."""

    ndcg: np.ndarray
    likelihood: np.ndarray
    """The log-likelihood of the user's visits under retrieval. It is far less noisy than NDCG."""


def accuracy(bench: Bench) -> Iterator[Row]:
    settings = Settings(home=bench.phoenix_home)
    settings.apply_limits()
    inputs = Release.live(settings.paths).inputs(settings)
    profiler = RestaurantProfiler.load(inputs.model_folder("recommender") / "profiler")
    encoder = LsaEncoder.fit(inputs, profiler.vocabulary.word_ids, STARTS[-1])
    dataset = read_dataset(inputs, profiler, encoder, STARTS[-1], STANDARD_SPLIT)
    state = {day: build_state(dataset, day_number(day)) for day in STARTS}

    folds = train_folds(dataset, state.__getitem__)
    whole = evaluate(folds)
    work = f"Ranker on the four quarters before the split, {len(whole.ndcg):,} lists"
    yield Row(work, f"NDCG@10 {whole.ndcg.mean():.4f}", "", "", None)
    for name, change in CUT_STAGES.items():
        row = compare(name, evaluate([(change(stages), rest) for stages, rest in folds]), whole)
        # The likelihood is the first stage's, which these leave alone.
        yield replace(row, peer="")
    for name, state_on in variants(inputs, profiler, dataset, state).items():
        yield compare(name, evaluate(train_folds(dataset, state_on)), whole)


def compare(name: str, variant: UserScores, whole: UserScores) -> Row:
    ndcg, likelihood = (
        "{:+.4f} ({:+.4f} to {:+.4f})".format(*interval(change))
        for change in (variant.ndcg - whole.ndcg, variant.likelihood - whole.likelihood)
    )
    return Row(f"The ranker {name}", f"NDCG@10 {ndcg}", f"log-likelihood {likelihood}", "", None)


def without_trees(stages: TwoStageModel) -> TwoStageModel:
    return replace(stages, trees=NoTrees())  # type: ignore[arg-type]


def first_stage_only(stages: TwoStageModel) -> TwoStageModel:
    silent = replace(stages.reranker, weights=np.zeros_like(stages.reranker.weights))
    return replace(without_trees(stages), reranker=silent)


class NoTrees:
    """A booster cannot be cut down to no trees at all."""

    def set_param(self, _: object) -> None: ...

    def inplace_predict(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows), np.float32)


CUT_STAGES = {"without trees": without_trees, "without its second stage": first_stage_only}


def variants(
    inputs: StepInputs,
    profiler: RestaurantProfiler,
    dataset: RankerDataset,
    state: dict[date, RankerState],
) -> dict[str, StateOn]:
    """The added signals come from models that saw later reviews, which can only flatter them."""

    def from_dataset(**changes: Any) -> StateOn:
        return lambda day: build_state(replace(dataset, **changes), day_number(day))

    def no_time(day: date) -> RankerState:
        log = dataset.log.between(-np.inf, day_number(day))
        yesterday = replace(log, time=np.full_like(log.time, day_number(day) - 1))
        return build_state(replace(dataset, log=yesterday), day_number(day))

    def no_covisitation(day: date) -> RankerState:
        bare = build_state(dataset, day_number(day), ranks=(), neighbours=1)
        nothing = ItemNeighbours.empty(len(dataset.chain), 1)
        return replace(bare, covisitation=nothing)

    def with_embedding(vectors: Callable[[date], np.ndarray]) -> StateOn:
        return lambda day: add_embedding(state[day], vectors(day))

    def with_means(*columns: np.ndarray) -> StateOn:
        return lambda day: add_item_features(state[day], [mean_of(inputs, day, c) for c in columns])

    profiles, scores = partial(profiler.describe, inputs), inputs.review_scores
    quality, stars = scores["quality"].to_numpy(), inputs.snapshot.reviews["stars"].to_numpy()
    clusters = np.eye(profiler.cluster_count)
    return {
        "without place": from_dataset(position=np.full_like(dataset.position, np.nan)),
        "without time": no_time,
        "without text": from_dataset(texts=dataset.texts[:, :0]),
        "without shared visitors": no_covisitation,
        "without chains": from_dataset(chain=np.arange(len(dataset.chain))),
        "with review quality": with_means(quality, quality * (stars - stars.mean())),
        "with sentiment": with_means(scores["sentiment"].to_numpy(), scores["opinion"].to_numpy()),
        "with clusters": with_embedding(lambda day: clusters[profiles(day).cluster]),
        "with topics": with_embedding(lambda day: np.sqrt(profiles(day).topics)),
        "with categories": with_embedding(lambda day: dataset.categories),
    }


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


def train_folds(
    dataset: RankerDataset, state_on: StateOn
) -> list[tuple[TwoStageModel, list[training.LabelledBatch]]]:
    """For each fold, a model and the batches to evaluate it on."""
    windows = []
    for day in STARTS:
        later = dataset.log.between(day_number(day), day_number(day + QUARTER))
        windows.append(list(training.label_window(state_on(day), later)))
    return [
        (training.fit_stages([*chain(*windows[last + 1 :])]), [*chain(*windows[first : last + 1])])
        for first, last in FOLDS
    ]


def evaluate(folds: list[tuple[TwoStageModel, list[training.LabelledBatch]]]) -> UserScores:
    ndcg, likelihood = [], []
    for stages, batches in folds:
        for labelled in batches:
            liked = labelled.labels == 1
            rows = np.flatnonzero(liked.count_nonzero(axis=1))
            lists = stages.rank(labelled.batch, CANDIDATES)[0][rows, :10]
            ndcg.append(ranking.ndcg(lists, liked[rows]))
            sample = training.sampled_groups(labelled)
            likelihood.append(
                -sample.loss(stages.retrieval.score(sample.features, sample.context))[0]
            )
    return UserScores(np.concatenate(ndcg), np.concatenate(likelihood))
