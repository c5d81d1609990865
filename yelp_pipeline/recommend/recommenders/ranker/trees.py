"""Boosted trees that learn what the logits, being linear, leave out."""

from dataclasses import dataclass

import numpy as np
import xgboost

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.core.resources import limits
from yelp_pipeline.recommend.recommenders.ranker.groups import RankingGroups

BINS = 64


@dataclass(frozen=True)
class BoostingOptions:
    rounds: int
    depth: int
    rate: float


def fit_trees(parts: list[RankingGroups], boosting: BoostingOptions) -> xgboost.Booster:
    """Trees to be added to the choices' offsets, by the same listwise likelihood."""

    def inputs(part: RankingGroups) -> np.ndarray:
        return tree_inputs(part.features, part.context)[np.isfinite(part.offset).ravel()]

    rows = np.concatenate(list(parallel_map(inputs, parts)))
    offset = np.concatenate([part.offset for part in parts])
    groups = RankingGroups({}, {}, np.concatenate([part.labels for part in parts]), offset)
    is_real = np.isfinite(offset)

    def objective(corrections: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        scores = np.zeros_like(offset)
        scores[is_real] = corrections
        slopes = groups.loss(scores)[1][is_real]
        # Under the model, the curvature and half the size of the slope have about the same mean.
        return slopes, np.abs(slopes) / 2

    parameters = {
        "max_depth": boosting.depth,
        "eta": boosting.rate,
        "min_child_weight": 30,
        "lambda": 100,
        "colsample_bytree": 0.5,
        "base_score": 0,
        "max_bin": BINS,
        "nthread": limits.threads,
    }
    data = xgboost.QuantileDMatrix(rows, max_bin=BINS, nthread=limits.threads)
    return serial(xgboost.train(parameters, data, boosting.rounds, obj=objective))


def serial(trees: xgboost.Booster) -> xgboost.Booster:
    """Batches of users are already scored side by side."""
    trees.set_param({"nthread": 1})
    return trees


def tree_inputs(features: dict[str, np.ndarray], context: dict[str, np.ndarray]) -> np.ndarray:
    """A row for each candidate of each user, with the columns in the order of `input_names`."""
    columns = features | {name: values[:, None] for name, values in context.items()}
    ordered = np.broadcast_arrays(*(columns[name] for name in input_names(features, context)))
    return np.stack(ordered, axis=-1, dtype=np.float32).reshape(-1, len(ordered))


def input_names(features: dict[str, np.ndarray], context: dict[str, np.ndarray]) -> list[str]:
    return sorted(features | context)
