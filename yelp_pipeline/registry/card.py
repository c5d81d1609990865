"""What a reviewer reads on a version's page in MLflow."""

from matplotlib.figure import Figure

from yelp_pipeline.learning.plots import new_figure
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.registry.records import Comparison, Estimate, GateResult, Provenance


def model_card(name: str, provenance: Provenance, result: GateResult, synthetic: bool) -> str:
    kind = model_class(name)
    data = "synthetic data, so its scores are no result" if synthetic else "data"
    parts = [
        f"**{result.verdict.capitalize()}.** {result.reason}",
        kind.summary,
        f"It learned from labels before {provenance.trained_until}, and was measured on later ones "
        f"up to {provenance.as_of}, in {data} (digest `{provenance.data_digest}`).",
    ]
    if provenance.trained_with:
        others = (f"{other} {number}" for other, number in provenance.trained_with.items())
        parts.append(f"It was trained with {', '.join(others)}.")
    if comparison := result.comparison:
        header = (
            f"| {kind.score_name}, {comparison.rows:,} rows | Mean | 95% interval |\n|---|---|---|"
        )
        rows = (
            f"| {label} | {each.mean:.4f} | {each.low:.4f} to {each.high:.4f} |"
            for label, each in (scores(name, comparison) | gains(comparison)).items()
        )
        parts.append("\n".join([header, *rows]))
        parts += [guardrail_sentence(each, comparison) for each in comparison.guardrails]
    return "\n\n".join(parts)


def guardrail_sentence(name: str, comparison: Comparison) -> str:
    value = comparison.guardrails[name]
    sentence = f"Its {name} is {value.mean:.1%} ({value.low:.1%} to {value.high:.1%})."
    if rise := comparison.guardrail_rises.get(name):
        sentence += (
            f" Less the champion's, that is {rise.mean:+.1%} ({rise.low:+.1%} to {rise.high:+.1%})."
        )
    return sentence


def comparison_plot(name: str, comparison: Comparison) -> Figure:
    figure, axes = new_figure(6, 2.2, left=1.6)
    for label, each in gains(comparison).items():
        axes.plot([each.low, each.high], [label, label], color="tab:blue")
        axes.plot([each.mean], [label], "o", color="tab:blue")
    axes.axvline(0, color="grey", linewidth=1)
    axes.margins(y=0.5)
    axes.set_xlabel(f"{model_class(name).score_name}: paired gain, with 95% interval")
    return figure


def scores(name: str, comparison: Comparison) -> dict[str, Estimate]:
    champion = {"Champion": comparison.champion} if comparison.champion else {}
    baseline = {f"Baseline ({model_class(name).baseline_name})": comparison.baseline}
    return {"This version": comparison.challenger} | champion | baseline


def gains(comparison: Comparison) -> dict[str, Estimate]:
    champion = {"Over the champion": comparison.over_champion} if comparison.over_champion else {}
    return {"Over the baseline": comparison.over_baseline} | champion
