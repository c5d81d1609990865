"""A conditional logit whose weights depend on the kind of user."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.recommenders.ranker.groups import RankingGroups

PENALTY = 10
# On how far a weight moves with the user's context.
PERSONAL_PENALTY = 300
ITERATIONS = 25
WHITENING_USERS = 2000


@dataclass(frozen=True)
class ConditionalLogit:
    features: np.ndarray
    """Their names."""
    usual: np.ndarray
    """Each feature's mean in training, which adds nothing to a score."""
    context: np.ndarray
    bounds: np.ndarray
    """The least and greatest context in training. Weights are not extrapolated beyond them."""
    weights: np.ndarray
    """A constant and then the context, by features."""

    def user_weights(self, context: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each feature's weight for each user, as a column."""
        known = np.column_stack([context[name] for name in self.context]).clip(*self.bounds)
        weights = self.weights[0] + np.einsum("uc,cf->uf", known, self.weights[1:])
        return dict(zip(self.features.tolist(), weights.T[:, :, None], strict=True))

    def terms(
        self, features: dict[str, np.ndarray], context: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """What each feature adds to each score."""
        weights = zip(self.user_weights(context).items(), self.usual, strict=True)
        return {name: weight * (features[name] - usual) for (name, weight), usual in weights}

    def score(self, features: dict[str, np.ndarray], context: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(sum(self.terms(features, context).values()))

    def applied_to(self, groups: RankingGroups) -> RankingGroups:
        """The choices with this logit's scores in their offset, for a later stage to correct."""
        scores = self.score(groups.features, groups.context)
        return replace(groups, offset=groups.offset + scores)


def fit_logit(parts: list[RankingGroups]) -> ConditionalLogit:
    """Each part is worked on whole, on one thread, so it should fit in the processor's cache."""
    from scipy.optimize import minimize

    features = list(parallel_map(lambda part: np.stack([*part.features.values()], axis=1), parts))
    usual, spread = _standardise(features)
    context = [np.column_stack([*part.context.values()]) for part in parts]
    bounds = np.quantile(np.concatenate(context), [0, 1], axis=0).astype(np.float32)
    typical, variety = _standardise([each[:, :, None] for each in context])
    context = [np.insert(each, 0, 1, axis=1) for each in context]

    # The features are strongly correlated, and L-BFGS needs far fewer steps without that.
    step = sum(map(len, features)) // WHITENING_USERS + 1
    sample = np.concatenate([each[::step] for each in features])
    sample = (sample - sample.mean(axis=2, keepdims=True)).swapaxes(1, 2)
    left, right = _whitener(np.concatenate(context)), _whitener(sample.reshape(-1, len(usual)))
    penalty = np.array([PENALTY] + [PERSONAL_PENALTY] * len(typical))[:, None]
    size = sum(part.labels.sum(dtype=float) for part in parts) + PERSONAL_PENALTY

    def unpack(point: np.ndarray) -> np.ndarray:
        return (left.T @ point.reshape(len(left), -1) @ right).astype(np.float32)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unpack(point)
        pieces = zip(parts, features, context, strict=True)
        loss, gradient = (penalty * weights**2).sum() / 2, penalty * weights
        for part_loss, part_gradient in parallel_map(lambda each: _fit(weights, *each), pieces):
            loss, gradient = loss + part_loss, gradient + part_gradient
        return loss / size, (left @ gradient @ right.T).ravel() / size

    start, options = np.zeros(len(left) * len(right)), {"maxiter": ITERATIONS}
    weights = unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
    weights[1:] /= variety[:, None]
    weights[0] -= typical @ weights[1:]

    # A feature that the source lacks is left out, and so costs nothing when serving.
    used = np.isfinite(spread) | np.isinf(spread).all()
    names, context_names = np.array([*parts[0].features]), np.array([*parts[0].context])
    return ConditionalLogit(
        names[used], usual[used], context_names, bounds, (weights / spread)[:, used]
    )


def _fit(
    weights: np.ndarray, groups: RankingGroups, features: np.ndarray, context: np.ndarray
) -> tuple[float, np.ndarray]:
    """The loss of these choices, and its gradient by the weights."""
    losses, slopes = groups.loss(((context @ weights)[:, None] @ features)[:, 0])
    return losses.sum(), context.T @ (features @ slopes[:, :, None])[:, :, 0]


def _standardise(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Along the middle axis, in place. What never varies becomes 0, and so gets no weight."""
    count = sum(part[:, 0].size for part in parts)

    def mean(group_sums: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return (
            np.concatenate(list(parallel_map(group_sums, parts))).sum(axis=0, dtype=float) / count
        )

    usual = mean(lambda part: np.einsum("ufc->uf", part)).astype(np.float32)
    list(parallel_map(lambda part: np.subtract(part, usual[:, None], out=part), parts))
    spread = np.sqrt(mean(lambda part: np.einsum("ufc,ufc->uf", part, part))).astype(np.float32)
    spread[spread < 1e-4] = np.inf
    list(parallel_map(lambda part: np.divide(part, spread[:, None], out=part), parts))
    return usual, spread


def _whitener(rows: np.ndarray) -> np.ndarray:
    covariance = rows.T @ rows / len(rows) + 0.01 * np.eye(rows.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance))
