"""A conditional logit whose weights depend on the kind of user."""

from dataclasses import dataclass

import numpy as np

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.recommend.ranker.choices import Choices

PENALTY = 10
# On how far a weight moves with the user's context.
PERSONAL_PENALTY = 300
ITERATIONS = 25
USERS_AT_ONCE = 4096


@dataclass(frozen=True)
class Logit:
    features: np.ndarray
    """Their names."""
    usual: np.ndarray
    """Each feature's mean in training, which adds nothing to a score."""
    context: np.ndarray
    bounds: np.ndarray
    """The least and greatest context in training. Weights are not extrapolated beyond them."""
    weights: np.ndarray
    """A constant and then the context, by features."""

    def personal(self, context: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each feature's weight for each user, as a column."""
        known = np.column_stack([context[name] for name in self.context]).clip(*self.bounds)
        weights = self.weights[0] + np.einsum("uc,cf->uf", known, self.weights[1:])
        return dict(zip(self.features.tolist(), weights.T[:, :, None], strict=True))

    def terms(
        self, features: dict[str, np.ndarray], context: dict[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        """What each feature adds to each score."""
        weights = zip(self.personal(context).items(), self.usual, strict=True)
        return {name: weight * (features[name] - usual) for (name, weight), usual in weights}

    def score(self, features: dict[str, np.ndarray], context: dict[str, np.ndarray]) -> np.ndarray:
        return np.asarray(sum(self.terms(features, context).values()))


def fit_logit(choices: Choices) -> Logit:
    from scipy.optimize import minimize

    # A feature that the source lacks is left out, and so costs nothing when serving.
    used = {name: each for name, each in choices.features.items() if np.ptp(each) > 1e-4}
    used = used or choices.features
    features = np.stack([*used.values()], axis=1)
    usual, spread = _standardise(features, (0, 2))
    context = np.column_stack([*choices.context.values()])
    bounds = np.stack([context.min(axis=0), context.max(axis=0)])
    typical, variety = _standardise(context, (0,))
    context = np.column_stack([np.ones(len(context), np.float32), context])

    # The features are strongly correlated, and L-BFGS needs far fewer steps without that.
    sample = features[:: len(features) // 2000 + 1]
    sample = (sample - sample.mean(axis=2, keepdims=True)).swapaxes(1, 2)
    left, right = _whitener(context), _whitener(sample.reshape(-1, len(usual)))
    penalty = np.array([PENALTY] + [PERSONAL_PENALTY] * len(typical))[:, None]
    size = choices.chosen.sum(dtype=float) + PERSONAL_PENALTY

    def unpack(point: np.ndarray) -> np.ndarray:
        return (left.T @ point.reshape(len(left), -1) @ right).astype(np.float32)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unpack(point)
        losses, slopes = choices.loss(_products((context @ weights)[:, None], features)[:, 0])
        gradient = context.T @ _products(features, slopes[:, :, None])[:, :, 0] + penalty * weights
        loss = losses.sum() + (penalty * weights**2).sum() / 2
        return loss / size, (left @ gradient @ right.T).ravel() / size

    start, options = np.zeros(len(left) * len(right)), {"maxiter": ITERATIONS}
    weights = unpack(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)
    weights[1:] /= variety[:, None]
    weights[0] -= typical @ weights[1:]
    names = np.array([*used]), np.array([*choices.context])
    return Logit(names[0], usual, names[1], bounds, weights / spread)


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each user's product of matrices, on every thread."""
    pieces = (slice(start, start + USERS_AT_ONCE) for start in range(0, len(left), USERS_AT_ONCE))
    return np.concatenate(list(parallel_map(lambda rows: left[rows] @ right[rows], pieces)))


def _standardise(values: np.ndarray, axes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """In place. What never varies becomes 0, and so gets no weight."""
    mean = values.mean(axes, float, keepdims=True).astype(np.float32)
    values -= mean
    spread = np.sqrt(np.square(values).mean(axes, float, keepdims=True)).astype(np.float32)
    spread[spread < 1e-5] = np.inf
    values /= spread
    return mean.ravel(), spread.ravel()


def _whitener(rows: np.ndarray) -> np.ndarray:
    covariance = rows.T @ rows / len(rows) + 0.01 * np.eye(rows.shape[1])
    return np.linalg.inv(np.linalg.cholesky(covariance))
