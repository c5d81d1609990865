"""The public Yelp2018 top-N benchmark, by the ranker's own features and two stages.

It has no dates, places or texts, so only collaborative features apply. The constants were fitted
on a tenth of the training pairs.
"""

import gzip
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from benchmarks.harness import Bench, Row, timed
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.core.resources import limits
from yelp_pipeline.evaluation import ranking
from yelp_pipeline.recommend.recommenders.ranker import pools, training
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.dataset import InteractionLog, RankerDataset
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.state import (
    RankerState,
    build_state,
)
from yelp_pipeline.settings import Settings

USERS, ITEMS, TOP = 31_668, 38_048, 20
BEST_PUBLISHED = 0.0743

# Its cities all count as one metro, so higher ranks have to stand in for the missing coordinates.
RANKS = 64, 192, 512
NEIGHBOURS = 400
CANDIDATES = 80
HELD_OUT = 0.1

# Weights that a logit learned once, as the peer had its settings chosen once.
KNN_ONLY = {"visitors/links": 1.5, "visitors/regulars": 0.8, "popularity/reviews": 0.13}
WITH_SPECTRAL = {
    "popularity/reviews": 0.22,
    "visitors/regulars": -0.28,
    "visitors/rank_128/niche": -2.76,
    "visitors/rank_128/itself": 4.31,
    "visitors/links": 0.99,
}
# For each of the peer's sizes: its regularisation, and our ranks, neighbours and weights.
COMPARISONS = {64: (30, (), 100, KNN_ONLY), 256: (100, (128,), 300, WITH_SPECTRAL)}


def accuracy(bench: Bench) -> Iterator[Row]:
    folder = bench.data / "yelp2018"
    ours, peer = timed(score, folder, both_stages), timed(score, folder, als, 256)
    yield Row(
        "Yelp2018, Recall@20 (NDCG@20)",
        "{:.4f} ({:.4f})".format(*ours.result) + f", in {ours}",
        "implicit ALS at 256 factors {:.4f} ({:.4f})".format(*peer.result),
        f"above {BEST_PUBLISHED}, the best published",
        ours.result[0] > BEST_PUBLISHED,
    )


def speed(bench: Bench) -> Iterator[Row]:
    folder = bench.data / "yelp2018"
    for factors in COMPARISONS:
        # The first run of ours may have to compile its kernels, so each side gets its best of two.
        ours, peer = (
            min(
                (timed(score, folder, side, factors) for _ in range(2)), key=lambda run: run.seconds
            )
            for side in (first_stage, als)
        )
        ratio = peer.seconds / ours.seconds
        yield Row(
            "Yelp2018, fit and top 20 for all users, candidate stage alone",
            f"{ours}, Recall@20 {ours.result[0]:.4f} ({ratio:.1f} times faster)",
            f"implicit ALS at {factors} factors: {peer}, Recall@20 {peer.result[0]:.4f}",
            "2 times faster, at its recall or better",
            ratio >= 2 and ours.result[0] >= peer.result[0],
        )


def score(
    folder: Path, method: Callable[..., np.ndarray], *arguments: int
) -> tuple[float, tuple[float, float]]:
    """The seconds to fit and rank, and then recall and NDCG. Imports and reading are not timed."""
    import implicit.als  # noqa: F401
    import sklearn.utils.extmath  # noqa: F401

    Settings().apply_limits()
    # The protocol ranks every item. The change is safe, because the benchmark has its own process.
    pools.POOL_SIZE = ITEMS
    known, later = (read_pairs(folder / f"{name}.txt.gz") for name in ("train", "test"))
    start = time.perf_counter()
    lists = method(known, *arguments)
    seconds = time.perf_counter() - start
    return seconds, (ranking.recall(lists, later).mean(), ranking.ndcg(lists, later).mean())


def both_stages(known: csr_array) -> np.ndarray:
    dataset, day = as_dataset(known, HELD_OUT), 1
    state = build_state(dataset, day, RANKS, NEIGHBOURS)
    batches = list(training.label_window(state, dataset.log.between(day, day + 1), USERS))
    stages = training.fit_stages(batches, CANDIDATES)
    state = build_state(as_dataset(known), day, RANKS, NEIGHBOURS)
    return for_everyone(state, lambda batch: stages.rank(batch, CANDIDATES)[0][:, :TOP])


def first_stage(known: csr_array, factors: int) -> np.ndarray:
    _, ranks, neighbours, weights = COMPARISONS[factors]

    def find(batch: UserBatch) -> np.ndarray:
        ones = np.ones((len(batch.users), 1), np.float32)
        return retrieve(batch, {name: each * ones for name, each in weights.items()}, TOP)

    return for_everyone(build_state(as_dataset(known), 1, ranks, neighbours), find)


def als(known: csr_array, factors: int) -> np.ndarray:
    from implicit.als import AlternatingLeastSquares

    visits, regularisation = csr_matrix(known), COMPARISONS[factors][0]
    model = AlternatingLeastSquares(
        factors, regularisation, alpha=20, iterations=10, num_threads=limits.threads, random_state=0
    )
    model.fit(visits, show_progress=False)
    return model.recommend(np.arange(USERS), visits, TOP)[0]


def for_everyone(state: RankerState, lists_of: Callable[[UserBatch], np.ndarray]) -> np.ndarray:
    pieces = np.array_split(np.arange(USERS), 33)
    batch = (UserBatch(state, users, np.zeros_like(users)) for users in pieces)
    return np.concatenate(list(parallel_map(lists_of, batch)))


def as_dataset(pairs: csr_array, held_out: float = 0) -> RankerDataset:
    """The pairs as visits on day 0, but for a random share that is moved to day 1.

    They are shuffled, because the order of the items' numbers says which user had them first.
    """
    order = np.random.default_rng(0).permutation(pairs.nnz)
    users, items = (numbers[order] for numbers in pairs.nonzero())
    days = (np.arange(pairs.nnz) >= (1 - held_out) * pairs.nnz).astype(float)
    nothing = np.zeros((ITEMS, 0), np.float32)
    return RankerDataset(
        log=InteractionLog(
            users, items, days, np.full(pairs.nnz, 5, np.int8), np.full(pairs.nnz, -1)
        ),
        texts=nothing[:0],
        friends=csr_array((USERS, USERS), dtype=bool),
        metro=np.zeros(ITEMS, np.int32),
        position=np.full((ITEMS, 3), np.nan, np.float32),
        is_open=np.ones(ITEMS, bool),
        chain=np.arange(ITEMS),
        price=np.full(ITEMS, np.nan),
        categories=nothing,
        attributes=nothing,
    )


def read_pairs(path: Path) -> csr_array:
    """A line is a user followed by that user's items."""
    with gzip.open(path, "rt") as file:
        lines = [np.array(line.split(), np.int32) for line in file]
    users = np.concatenate([line[:1].repeat(len(line) - 1) for line in lines])
    items = np.concatenate([line[1:] for line in lines])
    return csr_array((np.ones(len(users), np.float32), (users, items)), (USERS, ITEMS))
