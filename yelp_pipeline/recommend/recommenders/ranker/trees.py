"""Gradient-boosted trees (XGBoost) that correct the logits, under the same softmax loss."""

from typing import Any

import numpy as np
import xgboost

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.core.resources import limits
from yelp_pipeline.recommend.recommenders.ranker.logit import Named, RankingGroups

ROUNDS = 20
PARAMETERS: dict[str, Any] = {
    "max_depth": 3,
    "eta": 0.24,
    "min_child_weight": 30,
    "lambda": 100,
    "colsample_bytree": 0.5,
    "base_score": 0,
    "max_bin": 64,
}


def fit_trees(parts: list[RankingGroups], rounds: int = ROUNDS, **changes: Any) -> xgboost.Booster:
    """Fit trees whose output adds to the groups' offsets. `changes` override `PARAMETERS`."""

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

    parameters = PARAMETERS | changes | {"nthread": limits.threads}
    data = xgboost.QuantileDMatrix(rows, max_bin=parameters["max_bin"], nthread=limits.threads)
    return xgboost.train(parameters, data, rounds, obj=objective)


def tree_inputs(features: Named, context: Named) -> np.ndarray:
    """A row for each candidate of each user, with the columns sorted by name."""
    columns = features | {name: values[:, None] for name, values in context.items()}
    ordered = np.broadcast_arrays(*(columns[name] for name in sorted(columns)))
    return np.stack(ordered, axis=-1, dtype=np.float32).reshape(-1, len(ordered))
