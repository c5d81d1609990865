"""When models are retrained, what may go live, what is kept and who is told."""

from pydantic import Field, PositiveFloat, PositiveInt

from yelp_pipeline.settings.section import Section


class Training(Section):
    retrain_after_days: PositiveInt = 7
    """Retrain when the newest models are this many days of data behind."""
    holdout_days: PositiveInt = 28
    """The last days of data, on which models are measured and not trained."""
    require_approval: bool = False
    """Wait for a person's approval in the Airflow UI before new models go live."""


class Audit(Section):
    max_fallback_rise: float = Field(default=0.25, ge=0, le=1)
    """How far the share of rows from the popular list may rise above the live release's."""
    min_coverage_ratio: float = Field(default=0.5, ge=0, le=1)
    """The fewest distinct restaurants in the lists, as a share of the live release's."""
    min_user_ratio: float = Field(default=0.8, ge=0, le=1)
    """The fewest users with a list, as a share of the live release's."""
    max_churn: float = Field(default=0.9, ge=0, le=1)
    """The largest share of the live release's rows that may be replaced at once."""


class Retention(Section):
    releases: int = Field(default=5, ge=2)
    """How many of the newest releases to keep."""
    model_versions: PositiveInt = 5
    """How many of each model's newest versions to keep."""
    grace_hours: float = Field(default=24, ge=0)
    """A release stays this long after it was replaced, for readers that still hold it."""
    grace_gb: PositiveFloat = 32
    """The disk that releases may add within the grace. Scheduled refreshes wait to keep to it."""
    erase_after_days: float = Field(default=7, ge=0, le=27)
    """Forgotten users are erased from the home's files this long after the first was forgotten."""


class Monitoring(Section):
    stale_after_hours: PositiveFloat = 36
    """`status` fails when the last successful refresh is older than this."""
    unpublished_after_hours: float = Field(default=6, ge=0)
    """`status` fails when ingested data has waited for a release longer than this."""
    webhook_url: str | None = Field(default=None, repr=False, exclude=True)
    """Alerts are posted here as JSON. It is a secret, so no run or release records it."""
