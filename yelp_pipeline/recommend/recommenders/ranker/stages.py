"""The two stages together: retrieve candidates, and then rerank them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.logit import ConditionalLogit, Named
from yelp_pipeline.recommend.recommenders.ranker.objective import ListObjective
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve


@dataclass(frozen=True)
class TwoStageModel:
    """Without an `objective`, its scores are those of a visit, whether liked or not."""

    retrieval: Annotated[ConditionalLogit, StoredAs("broad")]
    """Trained on the whole metro, from which it picks the candidates."""
    reranker: Annotated[ConditionalLogit, StoredAs("close")]
    """Trained on the candidates alone. It adds to the retrieval score."""

    def rank(
        self, batch: UserBatch, count: int, objective: ListObjective | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each user's `count` candidates and their scores, best first, padded with -1."""
        candidates = retrieve(batch, self.retrieval.user_weights(batch.context), count)
        scores = sum(self.terms(batch, candidates.clip(0), objective).values())
        scores = np.where(candidates < 0, -np.inf, scores)
        order = np.lexsort((candidates, -scores))
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(scores, order, 1)

    def explain(
        self, batch: UserBatch, candidates: np.ndarray, objective: ListObjective | None = None
    ) -> pd.DataFrame:
        """Contributions that sum to the score: a row per candidate, a column per feature group."""
        terms = self.terms(batch, candidates, objective)
        parts = pd.DataFrame({name: term.ravel() for name, term in terms.items()})
        return parts.T.groupby(lambda name: name.split("/")[0]).sum().T

    def terms(
        self, batch: UserBatch, candidates: np.ndarray, objective: ListObjective | None
    ) -> Named:
        terms = objective.terms(batch, candidates) if objective else {}
        features = compute_features(batch, candidates)
        for logit in (self.retrieval, self.reranker):
            for name, term in logit.terms(features, batch.context).items():
                terms[name] = terms[name] + term if name in terms else term
        return terms
