"""What the gate records about a model, in MLflow and in each release's manifest."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Verdict = Literal["promoted", "rejected", "waiting", "overruled", "held", "kept", "suspect"]


class Record(BaseModel):
    """A type that is stored or served as JSON. A field's docstring describes it in the web API."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, serialize_by_alias=True, validate_by_name=True
    )


class Estimate(Record):
    mean: float
    low: float
    high: float
    """`low` and `high` bound a 95% interval."""


class Comparison(Record):
    """Mean scores on the same held-out rows, and the paired differences between them."""

    rows: int
    challenger: Estimate
    baseline: Estimate
    over_baseline: Estimate
    champion: Estimate | None = None
    over_champion: Estimate | None = None
    champion_over_baseline: Estimate | None = None
    worse_slices: list[str] = []
    """The large slices of the rows, such as metros, in which the challenger is clearly worse."""
    slice_gains: dict[str, Estimate] = {}
    """Its gain over the champion in each of those. The intervals allow for the number of slices."""
    guardrails: dict[str, Estimate] = {}
    """The challenger's value of each ratio that must not rise, such as the share disappointed."""
    guardrail_rises: dict[str, Estimate] = {}
    """How far each is above the champion's, where there were enough rows to tell."""

    @property
    def margin(self) -> float:
        """How far the challenger beats the baseline, or 0 if the interval includes zero."""
        return self.over_baseline.mean if self.over_baseline.low > 0 else 0.0


class DatedComparison(Comparison):
    as_of: date
    version: str
    """The challenger's version."""
    metrics: dict[str, float]


class Provenance(Record):
    """What a version was trained from. Each field is one of its tags in MLflow."""

    training_key: str
    """The name of the training step's output, which identifies the version in any registry."""
    features_version: int
    as_of: date
    trained_until: date
    settings_digest: str = "unknown"
    data_digest: str = "unknown"
    last_batch: int = 0
    batches_digest: str = "unknown"
    trained_with: dict[str, str] = {}
    margin: float = 0.0
    """How far it beat the baseline when it was trained, or 0 if that was not clear."""

    def has_inputs_of(self, other: "Provenance") -> bool:
        inputs = {"as_of", "trained_until", "settings_digest", "data_digest"}
        return self.model_dump(include=inputs) == other.model_dump(include=inputs)


class GateResult(Record):
    """What became of one refresh's challenger."""

    verdict: Verdict
    reason: str
    objection: str | None = None
    """Why the release may go live only if a person overrules the gate."""
    challenger: str | None = None
    """The challenger's version, if one was trained."""
    comparison: Comparison | None = None
    metrics: dict[str, float] = {}


class GateRecord(GateResult):
    """The gate's result, and the version that is served because of it."""

    version: str
    trained_until: date
    provenance: Provenance | None = None
    run_id: str
    """The gate's run in MLflow."""
    score_name: str
    """Higher is better."""
    baseline_name: str
    last_comparison: DatedComparison | None = Field(
        default=None, validation_alias="contest", serialization_alias="contest"
    )
    """The newest comparison, which is an earlier refresh's when no retraining was due."""
