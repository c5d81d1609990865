"""The two fitted stages, and how they rank restaurants."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xgboost

from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.logit import ConditionalLogit
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.trees import tree_inputs


@dataclass(frozen=True)
class TwoStageModel:
    retrieval: ConditionalLogit
    """Trained on the whole metro, from which it picks the candidates."""
    reranker: ConditionalLogit
    """Trained on the candidates alone, as the trees are. Both add to the retrieval score."""
    trees: xgboost.Booster

    def __post_init__(self) -> None:
        self.trees.set_param({"nthread": 1})  # Batches of users are already scored in parallel.

    def rank(self, batch: UserBatch, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's `count` candidates and their scores, best first, padded with -1."""
        candidates = retrieve(batch, self.retrieval.user_weights(batch.context), count)
        inputs = compute_features(batch, candidates.clip(0)), batch.context
        corrections = self.trees.inplace_predict(tree_inputs(*inputs)).reshape(candidates.shape)
        scores = self.retrieval.score(*inputs) + self.reranker.score(*inputs) + corrections
        scores = np.where(candidates < 0, -np.inf, scores)
        order = np.lexsort((candidates, -scores))
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(scores, order, 1)

    def explain(self, batch: UserBatch, candidates: np.ndarray) -> pd.DataFrame:
        """Contributions that sum to the score: a row per candidate, a column per feature group."""
        features, context = compute_features(batch, candidates), batch.context
        rows = xgboost.DMatrix(tree_inputs(features, context))
        shap_values = self.trees.predict(rows, pred_contribs=True)
        parts = pd.DataFrame(shap_values, columns=[*sorted(features | context), "user/bias"])
        for logit in (self.retrieval, self.reranker):
            for name, term in logit.terms(features, context).items():
                parts[name] += term.ravel()
        return parts.T.groupby(lambda name: name.split("/")[0]).sum().T
