"""Whether a newly trained model may replace the champion."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from yelp_pipeline.evaluation.bootstrap import Interval, interval
from yelp_pipeline.learning.model import Evaluation

LEAST_ROWS = 30
LARGE_SLICE_ROWS = 200
LARGE_SLICE_SHARE = 0.1
# A model that keeps less than this share of the champion's old margin has lost all of it.
LOST_MARGIN_SHARE = 0.1

Outcome = Literal["promoted", "rejected", "waiting", "overruled", "held", "kept", "suspect"]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class Comparison:
    """Mean scores on the same rows, and paired differences, each with its 95% interval."""

    rows: int
    challenger: Interval
    baseline: Interval
    over_baseline: Interval
    champion: Interval | None = None
    over_champion: Interval | None = None
    champion_over_baseline: Interval | None = None
    worse_slices: tuple[str, ...] = ()

    @property
    def margin(self) -> float:
        """How far the challenger beats the baseline, or 0 if it may not."""
        return self.over_baseline.mean if self.over_baseline.low > 0 else 0.0

    def summary(self, score_name: str) -> str:
        other = f"{self.champion.mean:.4f} for the model in service and " if self.champion else ""
        return (
            f"Its {score_name} is {self.challenger.mean:.4f}, against {other}"
            f"{self.baseline.mean:.4f} for the baseline."
        )

    def as_json(self) -> dict[str, Any]:
        return {
            name: value._asdict() if isinstance(value, Interval) else value
            for name, value in vars(self).items()
        }


def compare(challenger: Evaluation, champion: Evaluation | None) -> Comparison | None:
    """None when the window has too few rows to tell anything."""
    scores, baseline = challenger.scores, challenger.baseline
    if len(scores) < LEAST_ROWS:
        return None
    alone = len(scores), interval(scores), interval(baseline), interval(scores - baseline)
    if champion is None:
        return Comparison(*alone)
    gains = scores - champion.scores
    return Comparison(
        *alone,
        champion=interval(champion.scores),
        over_champion=interval(gains),
        champion_over_baseline=interval(champion.scores - baseline),
        worse_slices=tuple(worse_slices(gains, challenger.slices)),
    )


def worse_slices(gains: np.ndarray, slices: dict[str, np.ndarray]) -> Iterator[str]:
    least = max(LARGE_SLICE_ROWS, LARGE_SLICE_SHARE * len(gains))
    large = {
        f"{name} {label}": gains[labels == label]
        for name, labels in slices.items()
        for label, count in zip(*np.unique(labels, return_counts=True), strict=True)
        if count >= least
    }
    # The slices share one chance of a false alarm, or many slices would reject any challenger.
    return (name for name, part in large.items() if interval(part, 1 - 0.05 / len(large)).high < 0)


def judge(comparison: Comparison | None, has_champion: bool, earlier_margin: float) -> Verdict:
    """`has_champion` says whether the model in service may go on serving. Where it may not, a
    challenger that is worse than it waits for a person. `earlier_margin` is that model's."""
    if comparison is None:
        few = f"The window has fewer than {LEAST_ROWS} rows to compare on"
        if has_champion:
            return Verdict("rejected", f"{few}, so the champion stays.")
        return Verdict("promoted", f"{few}, and there is no champion to serve instead.")

    gain = comparison.over_baseline
    now = comparison.champion_over_baseline or gain
    is_lost = max(gain.mean, now.mean) <= LOST_MARGIN_SHARE * earlier_margin
    # A champion that is only unlucky still has its earlier margin within its interval.
    if earlier_margin > 0 and is_lost and now.high < earlier_margin:
        reason = "The champion used to beat the baseline, and now no model does."
        return Verdict("suspect", reason)
    result = "beats" if gain.low > 0 else "does not clearly beat"
    if gain.mean <= 0:
        result = "does not beat"
    if comparison.over_champion is None:
        return Verdict("promoted", f"It {result} the baseline, and there is no champion to serve.")

    if has_champion and gain.mean <= 0:
        return Verdict("rejected", "It does not beat the baseline.")
    loser: Outcome = "rejected" if has_champion else "waiting"
    if comparison.over_champion.high < 0:
        return Verdict(loser, "It is worse than the champion.")
    if slices := ", ".join(comparison.worse_slices):
        return Verdict(loser, f"It is worse than the champion in: {slices}.")
    return Verdict("promoted", f"It {result} the baseline, and is no worse than the champion.")
