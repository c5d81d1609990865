"""Training topics with gensim's online LDA."""

import math
from typing import Literal

import numpy as np
from gensim.models.ldamodel import LdaModel, LdaState
from gensim.utils import FakeDict
from scipy.sparse import csr_array

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.restaurants.topics import TopicModel, infer

COUNT_GRID = (4, 8, 12, 16, 20, 24)
# Many small updates give coherent topics from any seed, where a few large ones do not.
DOCUMENTS_PER_UPDATE = 64
MIN_PASSES = 3
MIN_UPDATES = 200


class MatrixLda(LdaModel):
    """gensim's LDA on the rows of a sparse matrix, without its Python loop over documents."""

    def __init__(self, counts: csr_array, topic_count: int) -> None:
        self.counts = counts
        documents, words = counts.shape
        updates_per_pass = math.ceil(documents / DOCUMENTS_PER_UPDATE)
        super().__init__(
            range(documents),
            topic_count,
            FakeDict(words),
            chunksize=DOCUMENTS_PER_UPDATE,
            passes=max(MIN_PASSES, math.ceil(MIN_UPDATES / updates_per_pass)),
            eval_every=None,
            random_state=0,
        )

    def inference(
        self, chunk: list[int], collect_sstats: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        return infer(self.counts[chunk], self.expElogbeta)

    def do_mstep(self, rho: float, other: LdaState, extra_pass: bool = False) -> None:
        """gensim's M step, without the statistics that it computes only for logging."""
        self.state.blend(rho, other)
        self.sync_state()
        if not extra_pass:
            self.num_updates += other.numdocs


def search_topics(counts: csr_array, count: int | Literal["auto"]) -> list[TopicModel]:
    """Fit each topic count that the setting allows. Without words, the topics are uniform."""
    counts = counts[np.diff(counts.indptr) > 0]

    def train(topic_count: int) -> TopicModel:
        if not counts.nnz:
            return TopicModel(np.ones((topic_count, counts.shape[1]), np.float32))
        return TopicModel(MatrixLda(counts, topic_count).state.get_lambda())

    return list(parallel_map(train, COUNT_GRID if count == "auto" else [count]))
