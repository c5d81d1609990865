"""Training topics with gensim's online LDA."""

import math
from typing import Literal

import numpy as np
from gensim.models.ldamodel import LdaModel, LdaState
from gensim.utils import FakeDict
from scipy.sparse import csr_array

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.restaurants.topics import Topics, infer

COUNTS_TO_TRY = (4, 8, 12, 16, 20, 24)
# Many small updates give coherent topics from any seed, where a few large ones do not.
DOCUMENTS_PER_UPDATE = 64
LEAST_PASSES = 3
LEAST_UPDATES = 200


class MatrixLda(LdaModel):
    """gensim's model over the rows of a matrix, without its Python loop over documents."""

    def __init__(self, counts: csr_array, topic_count: int) -> None:
        self.counts = counts
        documents, words = counts.shape
        updates_per_pass = math.ceil(documents / DOCUMENTS_PER_UPDATE)
        super().__init__(
            range(documents),
            topic_count,
            FakeDict(words),
            chunksize=DOCUMENTS_PER_UPDATE,
            passes=max(LEAST_PASSES, math.ceil(LEAST_UPDATES / updates_per_pass)),
            eval_every=None,
            random_state=0,
        )

    def inference(
        self, chunk: list[int], collect_sstats: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        return infer(self.counts[chunk], self.expElogbeta)

    def do_mstep(self, rho: float, other: LdaState, extra_pass: bool = False) -> None:
        """gensim's update, without the figures that it works out only to log them."""
        self.state.blend(rho, other)
        self.sync_state()
        if not extra_pass:
            self.num_updates += other.numdocs


def search_topics(counts: csr_array, count: int | Literal["auto"]) -> list[Topics]:
    """The models that the setting allows, from few topics to many. With no words, all are empty."""
    counts = counts[np.diff(counts.indptr) > 0]

    def train(topic_count: int) -> Topics:
        if not counts.nnz:
            return Topics(np.ones((topic_count, counts.shape[1]), np.float32))
        return Topics(MatrixLda(counts, topic_count).state.get_lambda())

    return list(parallel_map(train, COUNTS_TO_TRY if count == "auto" else [count]))
