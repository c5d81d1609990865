"""Calibration and evaluation of binary classifiers."""

import numpy as np

from yelp_pipeline.learning.model import Evaluation
from yelp_pipeline.learning.plots import calibration_curve, calibration_plot

# Random scores gain this much log-likelihood in fewer than one of 1,000 fits.
MIN_LOG_LIKELIHOOD_GAIN = 7
HELD_OUT_SHARE, HELD_OUT_ROWS = 0.05, (1000, 20_000)
MIN_PER_CLASS = 25
EPSILON = 1e-4


def calibration_split(in_scope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split rows, given in date order, into a training set and a calibration set.

    The share of positives drifts, so the calibration set is every fourth recent row in scope.
    """
    size = int(np.clip(len(in_scope) * HELD_OUT_SHARE, *HELD_OUT_ROWS))
    held_out = np.flatnonzero(in_scope)[-4 * size :: 4]
    return np.delete(np.arange(len(in_scope)), held_out), held_out


def platt_scaling(margins: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Fit p = sigmoid(margins @ w + b) on held-out rows, and return w followed by b.

    Returns None if the margins predict the labels no better than chance.
    """
    from sklearn.linear_model import LogisticRegression

    if labels.all() or not labels.any():
        return None
    scale = np.where(np.ptp(margins, axis=0) > 0, margins.std(axis=0), 1)
    fit = LogisticRegression(solver="newton-cholesky").fit(margins / scale, labels)
    fitted = log_likelihood(fit.predict_proba(margins / scale)[:, 1], labels)
    if np.sum(fitted - log_likelihood(labels.mean(), labels)) < MIN_LOG_LIKELIHOOD_GAIN:
        return None
    return np.append(fit.coef_[0] / scale, fit.intercept_)


def log_likelihood(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    clipped = np.clip(np.asarray(probabilities, np.float64), EPSILON, 1 - EPSILON)
    return np.log(np.where(labels, clipped, 1 - clipped))


def evaluate_probabilities(
    probabilities: np.ndarray, labels: np.ndarray, slices: dict[str, np.ndarray]
) -> Evaluation:
    """Per-row log-likelihoods. The baseline is the best constant: the share of positives."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if not len(labels):
        return Evaluation(np.empty(0), np.empty(0))
    scores, baseline = log_likelihood(probabilities, labels), log_likelihood(labels.mean(), labels)
    predicted, observed, sizes = calibration_curve(probabilities, labels)
    metrics = {
        "rows": len(labels),
        "positive_share": labels.mean(),
        "accuracy": np.mean((probabilities > 0.5) == labels),
        "log_loss": -scores.mean(),
        "baseline/log_loss": -baseline.mean(),
        "calibration_error": np.average(np.abs(predicted - observed), weights=sizes),
    }
    if 0 < labels.mean() < 1:
        metrics["auc"] = roc_auc_score(labels, probabilities)
        metrics["average_precision"] = average_precision_score(labels, probabilities)
    plots = {"calibration": calibration_plot(predicted, observed, "probability")}
    return Evaluation(scores, baseline, slices, {k: float(v) for k, v in metrics.items()}, plots)
