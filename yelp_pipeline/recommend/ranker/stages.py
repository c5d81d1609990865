"""The two stages together: what is learned, and how it orders restaurants."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.recommend.ranker.candidates import find_candidates
from yelp_pipeline.recommend.ranker.features import Diners
from yelp_pipeline.recommend.ranker.logit import Logit
from yelp_pipeline.recommend.ranker.trees import input_names, serial, tree_inputs


@dataclass(frozen=True)
class Stages:
    broad: Logit
    """Learned on the whole metro, from which it picks the candidates."""
    close: Logit
    """Like the trees, a correction learned on the candidates alone, where the order counts."""
    trees: xgboost.Booster

    def rank(self, diners: Diners, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's `count` candidates and their scores, best first, padded with -1."""
        candidates = find_candidates(diners, self.broad.personal(diners.context), count)
        scores = np.where(candidates < 0, -np.inf, self.score(diners, candidates.clip(0)))
        order = np.lexsort((candidates, -scores))
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(scores, order, 1)

    def score(self, diners: Diners, candidates: np.ndarray) -> np.ndarray:
        known = diners.features(candidates), diners.context
        corrections = self.trees.inplace_predict(tree_inputs(*known))
        linear = self.broad.score(*known) + self.close.score(*known)
        return linear + corrections.reshape(candidates.shape)

    def explain(self, diners: Diners, candidates: np.ndarray) -> pd.DataFrame:
        """Parts that sum to the score: a row for each candidate, and a column for each cause."""
        known = diners.features(candidates), diners.context
        shares = self.trees.predict(xgboost.DMatrix(tree_inputs(*known)), pred_contribs=True)
        parts = pd.DataFrame(shares, columns=[*input_names(*known), "user/anyone"])
        for logit in (self.broad, self.close):
            for name, term in logit.terms(*known).items():
                parts[name] += term.ravel()
        return parts.T.groupby(lambda name: name.split("/")[0]).sum().T

    def save(self, folder: Path) -> None:
        save_arrays(self.broad, folder / "broad")
        save_arrays(self.close, folder / "close")
        self.trees.save_model(folder / "trees.ubj")

    @classmethod
    def load(cls, folder: Path) -> "Stages":
        trees = xgboost.Booster(model_file=folder / "trees.ubj")
        broad, close = (load_arrays(Logit, folder / name) for name in ("broad", "close"))
        return cls(broad, close, serial(trees))
