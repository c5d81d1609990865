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
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.recommend.ranker import training
from yelp_pipeline.recommend.ranker.facts import Facts, gather_facts
from yelp_pipeline.recommend.ranker.model import CANDIDATES
from yelp_pipeline.recommend.ranker.records import Records, read_records
from yelp_pipeline.recommend.ranker.stages import Stages
from yelp_pipeline.recommend.ranker.tastes import Taste
from yelp_pipeline.recommend.ranker.traits import halving
from yelp_pipeline.recommend.ranker.vectors import centred, sums
from yelp_pipeline.recommend.ranker.words import Words
from yelp_pipeline.release.reader import Release
from yelp_pipeline.restaurants.profiles import Profiler
from yelp_pipeline.settings import Settings

QUARTER = timedelta(training.WINDOW_DAYS)
STARTS = [STANDARD_SPLIT - back * QUARTER for back in range(1, 13)]
# Places in `STARTS`. Each pair is measured by a model that learned from the quarters before it.
FOLDS = (0, 1), (2, 3)

FactsOn = Callable[[date], Facts]


@dataclass
class Outcome:
    """A figure for each user in each measured quarter."""

    ndcg: np.ndarray
    likelihood: np.ndarray
    """Of the user's choices under the first stage, as a logarithm. It is far steadier than NDCG."""


def accuracy(bench: Bench) -> Iterator[Row]:
    settings = Settings(home=bench.phoenix_home)
    settings.apply_limits()
    evidence = Release.live(settings.paths).evidence(settings)
    profiler = Profiler.load(evidence.model_folder("recommender") / "profiler")
    words = Words.fit(evidence, profiler.lexicon.word_ids, STARTS[-1])
    records = read_records(evidence, profiler, words, STARTS[-1], STANDARD_SPLIT)
    facts = {day: gather_facts(records, day_number(day)) for day in STARTS}

    folds = train_folds(records, facts.__getitem__)
    whole = measure(folds)
    work = f"Ranker on the four quarters before the split, {len(whole.ndcg):,} lists"
    yield Row(work, f"NDCG@10 {whole.ndcg.mean():.4f}", "", "", None)
    for name, change in CUT_STAGES.items():
        row = compare(name, measure([(change(stages), rest) for stages, rest in folds]), whole)
        # The likelihood is the first stage's, which these leave alone.
        yield replace(row, peer="")
    for name, facts_on in variants(evidence, profiler, records, facts).items():
        yield compare(name, measure(train_folds(records, facts_on)), whole)


def compare(name: str, variant: Outcome, whole: Outcome) -> Row:
    ndcg, likelihood = (
        "{:+.4f} ({:+.4f} to {:+.4f})".format(*interval(change))
        for change in (variant.ndcg - whole.ndcg, variant.likelihood - whole.likelihood)
    )
    return Row(f"The ranker {name}", f"NDCG@10 {ndcg}", f"log-likelihood {likelihood}", "", None)


def without_trees(stages: Stages) -> Stages:
    return replace(stages, trees=NoTrees())  # type: ignore[arg-type]


def first_stage_only(stages: Stages) -> Stages:
    silent = replace(stages.close, weights=np.zeros_like(stages.close.weights))
    return replace(without_trees(stages), close=silent)


class NoTrees:
    """A booster cannot be cut down to no trees at all."""

    def inplace_predict(self, rows: np.ndarray) -> np.ndarray:
        return np.zeros(len(rows), np.float32)


CUT_STAGES = {"without trees": without_trees, "without its second stage": first_stage_only}


def variants(
    evidence: Evidence, profiler: Profiler, records: Records, facts: dict[date, Facts]
) -> dict[str, FactsOn]:
    """The added signals come from models that saw later reviews, which can only flatter them."""

    def from_records(**changes: Any) -> FactsOn:
        return lambda day: gather_facts(replace(records, **changes), day_number(day))

    def timeless(day: date) -> Facts:
        log = records.log.between(-np.inf, day_number(day))
        yesterday = replace(log, time=np.full_like(log.time, day_number(day) - 1))
        return gather_facts(replace(records, log=yesterday), day_number(day))

    def unlinked(day: date) -> Facts:
        bare = gather_facts(records, day_number(day), ranks=(), links=1)
        return replace(bare, links=replace(bare.links, strengths=bare.links.strengths * 0))

    def with_taste(vectors: Callable[[date], np.ndarray]) -> FactsOn:
        return lambda day: add_taste(facts[day], vectors(day))

    def with_means(*columns: np.ndarray) -> FactsOn:
        return lambda day: add_traits(facts[day], [mean_of(evidence, day, c) for c in columns])

    profiles, scores = partial(profiler.describe, evidence), evidence.review_scores
    quality, stars = scores["quality"].to_numpy(), evidence.snapshot.reviews["stars"].to_numpy()
    clusters = np.eye(profiler.cluster_count)
    return {
        "without place": from_records(position=np.full_like(records.position, np.nan)),
        "without time": timeless,
        "without text": from_records(texts=records.texts[:, :0]),
        "without shared visitors": unlinked,
        "without chains": from_records(chain=np.arange(len(records.chain))),
        "with review quality": with_means(quality, quality * (stars - stars.mean())),
        "with sentiment": with_means(scores["sentiment"].to_numpy(), scores["opinion"].to_numpy()),
        "with clusters": with_taste(lambda day: clusters[profiles(day).cluster]),
        "with topics": with_taste(lambda day: np.sqrt(profiles(day).topics)),
        "with categories": with_taste(lambda day: records.categories),
    }


def mean_of(evidence: Evidence, day: date, values: np.ndarray) -> np.ndarray:
    """Each restaurant's recent, shrunk mean of a figure that some reviews have."""
    snapshot = evidence.snapshot
    rows = snapshot.in_scope_between(None, day)
    rows = rows[np.isfinite(values[rows])]
    reviews, count = snapshot.reviews.iloc[rows], snapshot.restaurant_count
    weights = halving((np.datetime64(day) - reviews["date"]).dt.days.to_numpy(), 365)
    surplus = weights * (values[rows] - np.average(values[rows], weights=weights))
    return sums(reviews["business"], surplus, count) / (
        sums(reviews["business"], weights, count) + 4
    )


def add_traits(facts: Facts, columns: list[np.ndarray]) -> Facts:
    places = facts.places
    added = centred(np.column_stack(columns), places.metro[: len(places.chain)], places.popularity)
    names = np.append(places.trait_names, [f"added/{number}" for number in range(len(columns))])
    traits = np.vstack([places.traits, added.T])
    return replace(facts, places=replace(places, traits=traits, trait_names=names))


def add_taste(facts: Facts, vectors: np.ndarray) -> Facts:
    places = facts.places
    taste = Taste.from_vectors(vectors, places.metro[: len(places.chain)], places.popularity)
    return replace(facts, tastes=facts.tastes | {"added": taste})


def train_folds(records: Records, facts_on: FactsOn) -> list[tuple[Stages, list[training.Lesson]]]:
    """For each fold, a model and the lessons to measure it on."""
    windows = []
    for day in STARTS:
        later = records.log.between(day_number(day), day_number(day + QUARTER))
        windows.append(list(training.lessons_from(facts_on(day), later)))
    return [
        (training.learn([*chain(*windows[last + 1 :])]), [*chain(*windows[first : last + 1])])
        for first, last in FOLDS
    ]


def measure(folds: list[tuple[Stages, list[training.Lesson]]]) -> Outcome:
    ndcg, likelihood = [], []
    for stages, lessons in folds:
        for lesson in lessons:
            liked = lesson.chosen == 1
            rows = np.flatnonzero(liked.count_nonzero(axis=1))
            lists = stages.rank(lesson.diners, CANDIDATES)[0][rows, :10]
            ndcg.append(ranking.ndcg(lists, liked[rows]))
            sample = training.against_sample(lesson)
            likelihood.append(-sample.loss(stages.broad.score(sample.features, sample.context))[0])
    return Outcome(np.concatenate(ndcg), np.concatenate(likelihood))
