"""Calibrating and measuring the probabilities of a yes-or-no label."""

import numpy as np

from yelp_pipeline.learning.model import Measurement
from yelp_pipeline.learning.plots import calibration_plot, reliability

# Inputs that know nothing gain this much log-likelihood by chance less than once in 1,000 fits.
LEAST_GAIN = 7
HELD_OUT_SHARE, HELD_OUT_ROWS = 0.05, (1000, 20_000)
LEAST_PER_CLASS = 25
SUREST = 1e-4


def hold_out(in_scope: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split rows in order of date into those to learn from and those to calibrate on.

    The labels' share drifts, so the latter are one in four of the newest rows in scope.
    """
    size = int(np.clip(len(in_scope) * HELD_OUT_SHARE, *HELD_OUT_ROWS))
    held_out = np.flatnonzero(in_scope)[-4 * size :: 4]
    return np.delete(np.arange(len(in_scope)), held_out), held_out


def calibrate(margins: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Logistic coefficients for columns of held-out margins, with the intercept last.

    None if the margins tell the labels apart no better than chance could.
    """
    from sklearn.linear_model import LogisticRegression

    if labels.all() or not labels.any():
        return None
    spread = np.where(np.ptp(margins, axis=0) > 0, margins.std(axis=0), 1)
    fit = LogisticRegression(solver="newton-cholesky").fit(margins / spread, labels)
    fitted = log_likelihood(fit.predict_proba(margins / spread)[:, 1], labels)
    if np.sum(fitted - log_likelihood(labels.mean(), labels)) < LEAST_GAIN:
        return None
    return np.append(fit.coef_[0] / spread, fit.intercept_)


def log_likelihood(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    given = np.clip(np.asarray(probabilities, np.float64), SUREST, 1 - SUREST)
    return np.log(np.where(labels, given, 1 - given))


def measure_probabilities(
    probabilities: np.ndarray, labels: np.ndarray, slices: dict[str, np.ndarray]
) -> Measurement:
    """Log-likelihoods beside those of the rows' own share, which no other constant can beat."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if not len(labels):
        return Measurement(np.empty(0), np.empty(0))
    scores, baseline = log_likelihood(probabilities, labels), log_likelihood(labels.mean(), labels)
    said, seen, sizes = reliability(probabilities, labels)
    metrics = {
        "rows": len(labels),
        "positive_share": labels.mean(),
        "accuracy": np.mean((probabilities > 0.5) == labels),
        "log_loss": -scores.mean(),
        "baseline/log_loss": -baseline.mean(),
        "calibration_error": np.average(np.abs(said - seen), weights=sizes),
    }
    if 0 < labels.mean() < 1:
        metrics["auc"] = roc_auc_score(labels, probabilities)
        metrics["average_precision"] = average_precision_score(labels, probabilities)
    plots = {"calibration": calibration_plot(said, seen, "probability")}
    return Measurement(scores, baseline, slices, {k: float(v) for k, v in metrics.items()}, plots)
