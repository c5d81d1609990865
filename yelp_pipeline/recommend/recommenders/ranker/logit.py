"""A conditional logit (a softmax over restaurants) whose weights depend on the user's context.

score(u, i) = sum over features f of (w[f] + context(u) · V[f]) * (x[f](u, i) - mean[f])
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import StoredAs
from yelp_pipeline.settings.hyperparameters import RankerSettings

ITERATIONS = 25
WHITENING_USERS, WHITENING_RIDGE = 2000, 0.01
MIN_STD = 1e-4
# Keeps the exponential above zero in float32.
MIN_LOGIT = -60

Named = dict[str, np.ndarray]


@dataclass(frozen=True)
class RankingGroups:
    """Training examples, with a row of positive and negative restaurants for each user."""

    features: Named
    context: Named
    labels: np.ndarray
    """The weight of each positive, and 0 for a negative."""
    offset: np.ndarray
    """Added to each score: the logQ correction for sampling, or the scores of earlier stages.
    Minus infinity marks padding."""

    def loss(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's negative log-likelihood, and its gradient with respect to each score.

        Each positive has its own softmax against the negatives, so positives do not compete.
        """
        logits = scores + self.offset
        odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), MIN_LOGIT))
        rows, columns = self.positives
        positive, weights = odds[rows, columns], self.labels[rows, columns]
        odds[rows, columns] = 0
        negatives = odds.sum(axis=1)[rows]
        total = positive + negatives
        odds *= np.bincount(rows, weights / total, len(odds)).astype(np.float32)[:, None]
        odds[rows, columns] = -weights * negatives / total
        return np.bincount(rows, weights * np.log(total / positive), len(odds)), odds

    @cached_property
    def positives(self) -> tuple[np.ndarray, ...]:
        return np.nonzero(self.labels)


@dataclass(frozen=True)
class ConditionalLogit:
    features: np.ndarray
    """The names of the features, as `context` holds those of the user features."""
    means: Annotated[np.ndarray, StoredAs("usual")]
    context: np.ndarray
    bounds: np.ndarray
    """The lowest and highest context in training. Weights are not extrapolated beyond them."""
    weights: np.ndarray
    """The first row is w, and the others are V. There is a column for each feature."""

    def user_weights(self, context: Named) -> Named:
        """Each feature's weight for each user, as a column."""
        known = np.column_stack([context[name] for name in self.context]).clip(*self.bounds)
        weights = self.weights[0] + np.einsum("uc,cf->uf", known, self.weights[1:])
        return dict(zip(self.features.tolist(), weights.T[:, :, None], strict=True))

    def terms(self, features: Named, context: Named) -> Named:
        """What each feature adds to each score."""
        weights = zip(self.user_weights(context).items(), self.means, strict=True)
        return {name: weight * (features[name] - mean) for (name, weight), mean in weights}

    def score(self, features: Named, context: Named) -> np.ndarray:
        return np.asarray(sum(self.terms(features, context).values()))


def fit_logit(
    groups: Iterable[RankingGroups], settings: RankerSettings = RankerSettings()
) -> ConditionalLogit:
    """Fit by L-BFGS. One thread handles a whole part, so each should fit the processor's cache."""
    from scipy.optimize import minimize

    # Each part gives up its features once they are stacked, so that memory holds them only once.
    parts, features = [], []
    for part in groups:
        features.append(np.stack([*part.features.values()], axis=1))
        parts.append(replace(part, features={}))
        names = np.array([*part.features])
    means, std = _standardise(features)
    context = [np.column_stack([*part.context.values()]) for part in parts]
    bounds = np.quantile(np.concatenate(context), [0, 1], axis=0).astype(np.float32)
    context_means, context_std = _standardise([each[:, :, None] for each in context])
    context = [np.insert(each, 0, 1, axis=1) for each in context]

    # The features are strongly correlated, so L-BFGS needs far fewer steps after whitening.
    step = sum(map(len, features)) // WHITENING_USERS + 1
    sample = np.concatenate([each[::step] for each in features])
    sample = (sample - sample.mean(axis=2, keepdims=True)).swapaxes(1, 2)
    left, right = _whitener(np.concatenate(context)), _whitener(sample.reshape(-1, len(means)))
    penalty = np.array([[settings.penalty]] + [[settings.context_penalty]] * len(context_means))
    size = sum(part.labels.sum(dtype=float) for part in parts) + settings.context_penalty

    def unpack(point: np.ndarray) -> np.ndarray:
        return (left.T @ point.reshape(len(left), -1) @ right).astype(np.float32)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unpack(point)

        def of_part(at: int) -> tuple[float, np.ndarray]:
            losses, slopes = parts[at].loss(((context[at] @ weights)[:, None] @ features[at])[:, 0])
            return losses.sum(), context[at].T @ (features[at] @ slopes[:, :, None])[:, :, 0]

        loss, gradient = (penalty * weights**2).sum() / 2, penalty * weights
        for part_loss, part_gradient in parallel_map(of_part, range(len(parts))):
            loss, gradient = loss + part_loss, gradient + part_gradient
        return loss / size, (left @ gradient @ right.T).ravel() / size

    start, options = np.zeros(len(left) * len(right)), {"maxiter": ITERATIONS}
    weights = unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
    weights[1:] /= context_std[:, None]
    weights[0] -= context_means @ weights[1:]

    # A feature that is constant in this data is left out, so that retrieval need not compute it.
    used = np.isfinite(std) | np.isinf(std).all()
    names, context_names = names[used], np.array([*parts[0].context])
    return ConditionalLogit(names, means[used], context_names, bounds, (weights / std)[:, used])


def _standardise(parts: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Standardise each feature (the middle axis) in place. A constant one gets an infinite std."""
    count = sum(part[:, 0].size for part in parts)

    def mean(sums: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.concatenate(list(parallel_map(sums, parts))).sum(axis=0, dtype=float) / count

    means = mean(lambda part: np.einsum("ufc->uf", part)).astype(np.float32)
    list(parallel_map(lambda part: np.subtract(part, means[:, None], out=part), parts))
    std = np.sqrt(mean(lambda part: np.einsum("ufc,ufc->uf", part, part))).astype(np.float32)
    std[std < MIN_STD] = np.inf
    list(parallel_map(lambda part: np.divide(part, std[:, None], out=part), parts))
    return means, std


def _whitener(rows: np.ndarray) -> np.ndarray:
    covariance = rows.T @ rows / len(rows) + WHITENING_RIDGE * np.eye(rows.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance))
