"""The two stages together: what is learned, and how it orders restaurants."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.recommend.recommenders.ranker.features import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.logit import ConditionalLogit
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve
from yelp_pipeline.recommend.recommenders.ranker.trees import input_names, serial, tree_inputs


@dataclass(frozen=True)
class TwoStageModel:
    retrieval: ConditionalLogit
    """Learned on the whole metro, from which it picks the candidates."""
    reranker: ConditionalLogit
    """Like the trees, a correction learned on the candidates alone, where the order counts."""
    trees: xgboost.Booster

    def rank(self, batch: UserBatch, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's `count` candidates and their scores, best first, padded with -1."""
        candidates = retrieve(batch, self.retrieval.user_weights(batch.context), count)
        scores = np.where(candidates < 0, -np.inf, self.score(batch, candidates.clip(0)))
        order = np.lexsort((candidates, -scores))
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(scores, order, 1)

    def score(self, batch: UserBatch, candidates: np.ndarray) -> np.ndarray:
        known = batch.features(candidates), batch.context
        corrections = self.trees.inplace_predict(tree_inputs(*known))
        linear = self.retrieval.score(*known) + self.reranker.score(*known)
        return linear + corrections.reshape(candidates.shape)

    def explain(self, batch: UserBatch, candidates: np.ndarray) -> pd.DataFrame:
        """Parts that sum to the score: a row for each candidate, and a column for each cause."""
        known = batch.features(candidates), batch.context
        shares = self.trees.predict(xgboost.DMatrix(tree_inputs(*known)), pred_contribs=True)
        parts = pd.DataFrame(shares, columns=[*input_names(*known), "user/anyone"])
        for logit in (self.retrieval, self.reranker):
            for name, term in logit.terms(*known).items():
                parts[name] += term.ravel()
        return parts.T.groupby(lambda name: name.split("/")[0]).sum().T

    def save(self, folder: Path) -> None:
        save_arrays(self.retrieval, folder / "broad")
        save_arrays(self.reranker, folder / "close")
        self.trees.save_model(folder / "trees.ubj")

    @classmethod
    def load(cls, folder: Path) -> "TwoStageModel":
        trees = xgboost.Booster(model_file=folder / "trees.ubj")
        retrieval, reranker = (
            load_arrays(ConditionalLogit, folder / name) for name in ("broad", "close")
        )
        return cls(retrieval, reranker, serial(trees))
