"""The champion-challenger gate: whether a newly trained model may replace the one in service.

Challenger, champion and a simple baseline are scored on the same held-out rows, and compared by a
paired bootstrap at 95%.
"""

import numpy as np

from yelp_pipeline.evaluation.bootstrap import interval, ratio_difference, ratio_interval
from yelp_pipeline.learning.model import Evaluation
from yelp_pipeline.registry.records import Comparison, Estimate, Verdict

MIN_ROWS = 30
LARGE_SLICE_ROWS = 200
LARGE_SLICE_SHARE = 0.1
# A model that keeps less than this share of the champion's old margin has lost all of it.
LOST_MARGIN_SHARE = 0.1


def compare(challenger: Evaluation, champion: Evaluation | None) -> Comparison | None:
    """None when the window has too few rows to tell anything."""
    scores, baseline = challenger.scores, challenger.baseline
    if len(scores) < MIN_ROWS:
        return None
    comparison = Comparison(
        rows=len(scores),
        challenger=estimate(scores),
        baseline=estimate(baseline),
        over_baseline=estimate(scores - baseline),
    )
    for name, counts in challenger.guardrails.items():
        if counts[1].any():
            comparison.guardrails[name] = Estimate(**ratio_interval(counts)._asdict())
        if champion and (rise := ratio_difference(counts, champion.guardrails[name])):
            comparison.guardrail_rises[name] = Estimate(**rise._asdict())
    if champion:
        comparison.champion = estimate(champion.scores)
        comparison.over_champion = estimate(gains := scores - champion.scores)
        comparison.champion_over_baseline = estimate(champion.scores - baseline)
        comparison.slice_gains = worse_slices(gains, challenger.slices)
        comparison.worse_slices = list(comparison.slice_gains)
    return comparison


def is_identical(challenger: Evaluation, champion: Evaluation) -> bool:
    """Whether the two agree in every row and every metric."""
    return np.array_equal(challenger.scores, champion.scores) and (
        challenger.metrics == champion.metrics
    )


def estimate(values: np.ndarray) -> Estimate:
    return Estimate(**interval(values)._asdict())


def worse_slices(gains: np.ndarray, slices: dict[str, np.ndarray]) -> dict[str, Estimate]:
    min_rows = max(LARGE_SLICE_ROWS, LARGE_SLICE_SHARE * len(gains))
    large = {
        f"{name} {label}": gains[labels == label]
        for name, labels in slices.items()
        for label, count in zip(*np.unique(labels, return_counts=True), strict=True)
        if count >= min_rows
    }
    # The Bonferroni correction, without which many slices would reject any challenger by chance.
    found = {name: interval(part, 1 - 0.05 / len(large)) for name, part in large.items()}
    return {name: Estimate(**each._asdict()) for name, each in found.items() if each.high < 0}


def decide(
    comparison: Comparison | None, has_champion: bool, earlier_margin: float
) -> tuple[Verdict, str]:
    """The verdict and its reason.

    `has_champion` says whether the model in service may go on serving. If it may not, a worse
    challenger waits for a person. `earlier_margin` is how far that model once beat the baseline.
    """
    if comparison is None:
        few = f"The window has fewer than {MIN_ROWS} rows to compare on"
        if has_champion:
            return "rejected", f"{few}, so the champion stays."
        return "promoted", f"{few}, and there is no champion to serve instead."

    gain = comparison.over_baseline
    champion_gain = comparison.champion_over_baseline or gain
    is_lost = max(gain.mean, champion_gain.mean) <= LOST_MARGIN_SHARE * earlier_margin
    # A champion that is only unlucky still has its earlier margin within its interval.
    if earlier_margin > 0 and is_lost and champion_gain.high < earlier_margin:
        return "suspect", "The champion used to beat the baseline, and now no model does."
    result = "beats" if gain.low > 0 else "does not clearly beat"
    if gain.mean <= 0:
        result = "does not beat"
    if comparison.over_champion is None:
        return "promoted", f"It {result} the baseline, and there is no champion to compare with."

    if has_champion and gain.mean <= 0:
        return "rejected", "It does not beat the baseline."
    if_worse: Verdict = "rejected" if has_champion else "waiting"
    if comparison.over_champion.high < 0:
        return if_worse, "It is worse than the champion."
    for name, rise in comparison.guardrail_rises.items():
        if rise.low > 0:
            return if_worse, f"Its {name} is {100 * rise.mean:.1f} points above the champion's."
    if slices := ", ".join(comparison.worse_slices):
        return if_worse, f"It is worse than the champion in: {slices}."
    return "promoted", f"It {result} the baseline, and is no worse than the champion."
