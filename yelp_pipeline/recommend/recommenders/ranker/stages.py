"""The two stages together, and the XGBoost trees that correct the logits under the same loss."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xgboost

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.core.resources import limits
from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.recommend.recommenders.ranker.batch import UserBatch
from yelp_pipeline.recommend.recommenders.ranker.features import compute_features
from yelp_pipeline.recommend.recommenders.ranker.logit import ConditionalLogit, Named, RankingGroups
from yelp_pipeline.recommend.recommenders.ranker.retrieval import retrieve

ROUNDS = 20
BOOSTING: dict[str, Any] = {
    "max_depth": 3,
    "eta": 0.24,
    "min_child_weight": 30,
    "lambda": 100,
    "colsample_bytree": 0.5,
    "base_score": 0,
    "max_bin": 64,
}


def fit_trees(parts: list[RankingGroups], rounds: int = ROUNDS, **changes: Any) -> xgboost.Booster:
    """Fit trees whose output adds to the groups' offsets. `changes` override `BOOSTING`."""

    def inputs(part: RankingGroups) -> np.ndarray:
        return tree_inputs(part.features, part.context)[np.isfinite(part.offset).ravel()]

    rows = np.concatenate(list(parallel_map(inputs, parts)))
    offset = np.concatenate([part.offset for part in parts])
    groups = RankingGroups({}, {}, np.concatenate([part.labels for part in parts]), offset)
    is_real = np.isfinite(offset)

    def objective(corrections: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        scores = np.zeros_like(offset)
        scores[is_real] = corrections
        gradient = groups.loss(scores)[1][is_real]
        # Half the absolute gradient stands in for the Hessian: their means are about the same.
        return gradient, np.abs(gradient) / 2

    parameters = BOOSTING | changes | {"nthread": limits.threads}
    data = xgboost.QuantileDMatrix(rows, max_bin=parameters["max_bin"], nthread=limits.threads)
    return xgboost.train(parameters, data, rounds, obj=objective)


def tree_inputs(features: Named, context: Named) -> np.ndarray:
    """A row for each candidate of each user, with the columns sorted by name."""
    columns = features | {name: values[:, None] for name, values in context.items()}
    ordered = np.broadcast_arrays(*(columns[name] for name in sorted(columns)))
    return np.stack(ordered, axis=-1, dtype=np.float32).reshape(-1, len(ordered))


@dataclass(frozen=True)
class TwoStageModel:
    retrieval: Annotated[ConditionalLogit, StoredAs("broad")]
    """Trained on the whole metro, from which it picks the candidates."""
    reranker: Annotated[ConditionalLogit, StoredAs("close")]
    """Trained on the candidates alone, as the trees are. Both add to the retrieval score."""
    trees: xgboost.Booster

    def __post_init__(self) -> None:
        self.trees.set_param({"nthread": 1})  # Batches of users are already scored in parallel.

    def rank(self, batch: UserBatch, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each user's `count` candidates and their scores, best first, padded with -1."""
        candidates = retrieve(batch, self.retrieval.user_weights(batch.context), count)
        inputs = compute_features(batch, candidates.clip(0)), batch.context
        if sum(map(len, inputs)) != self.trees.num_features():
            cause = "The saved ranker was trained on other features than this code computes."
            raise PipelineError(cause, "Raise `features_version` in recommend/model.py.")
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
