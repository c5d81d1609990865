"""What a reviewer reads on a version's page in MLflow."""

from textwrap import fill

from matplotlib.figure import Figure

from yelp_pipeline.core.markdown import as_markdown
from yelp_pipeline.learning.plots import new_figure
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.registry.records import Comparison, Estimate, GateResult, Provenance


def model_card(name: str, provenance: Provenance, result: GateResult, synthetic: bool) -> str:
    """It follows the decisions. MLflow draws a table without gaps, so the figures are a list."""
    kind = model_class(name)
    data = "synthetic data, so its scores are no result" if synthetic else "data"
    parts = [*measurements(name, provenance, result.comparison), kind.summary]
    parts.append(
        f"It learned from labels before {provenance.trained_until}, in {data} "
        f"(digest {provenance.data_digest})."
    )
    if provenance.trained_with:
        others = (f"{other} {number}" for other, number in provenance.trained_with.items())
        parts.append(f"It was trained with {', '.join(others)}.")
    return "\n\n".join(parts)


def measurements(name: str, provenance: Provenance, comparison: Comparison | None) -> list[str]:
    if not comparison:
        return ["It was not measured, because too few labels were held out."]
    opening = (
        f"It was measured on {comparison.rows:,} held-out rows from before {provenance.as_of}, by "
        f"{model_class(name).score_name}. Higher is better, and the intervals are at 95%."
    )
    line = "- {}: {mean:{sign}.4f} ({low:{sign}.4f} to {high:{sign}.4f})"
    figures = (
        line.format(as_markdown(label), sign=sign, **dict(each))
        for sign, group in (("-", scores(name, comparison)), ("+", gains(comparison)))
        for label, each in group.items()
    )
    guardrails = (guardrail_sentence(each, comparison) for each in comparison.guardrails)
    return [opening, "\n".join(figures), *guardrails]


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
        # A dollar sign in a place's name would start a formula.
        label = fill(label.replace("$", r"\$"), 20)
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
    slices = {f"Over the champion in {name}": each for name, each in comparison.slice_gains.items()}
    return {"Over the baseline": comparison.over_baseline} | champion | slices
