"""The type of a release's `manifest.json`. The manual's page on tables describes it for readers."""

from datetime import date, datetime
from typing import Any

from yelp_pipeline.recommend.lists.fill import ListRules
from yelp_pipeline.registry.records import GateRecord, Record
from yelp_pipeline.validation.results import CheckResult

FORMAT_VERSION = 1
AUDIT_FILE = "audit.json"


class InputDigests(Record):
    data: str
    settings: str
    code: str


class Drift(Record):
    rows: int = 0
    """How many of the reviews since the previous release were sampled."""
    shifts: dict[str, float] = {}
    """The population stability index of each signal."""
    drifted: list[str] = []
    suspect_batches: list[int] = []
    """The batches whose stars contradict their texts."""


class Backtest(Record):
    """How an earlier release's lists score on the reviews that have come since."""

    release_id: str
    as_of: date
    metrics: dict[str, float]


class TableSummary(Record):
    rows: int
    checksum: str


class AuditRecord(Record):
    figures: dict[str, int | float] = {}
    checks: list[CheckResult] = []


class ExcludedRows(Record):
    """What the release leaves out of its snapshot. The rows are in `lookup/exclusions`."""

    users: int = 0
    reviews: int = 0
    dismissals: int = 0
    digest: str = ""


class Overruling(Record):
    at: datetime
    by: str
    """`go_live`, `accept` or `approval`."""
    objections: list[str]


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    release_id: str
    as_of: date
    synthetic: bool
    planned_at: str
    created_at: str
    """When its lists were made. A variant keeps the time of its original."""
    inputs: InputDigests
    batches: list[dict[str, Any]]
    settings: dict[str, dict[str, Any]]
    blocked: list[str]
    closed: list[str] = []
    """The restaurants that closed after its lists were ranked, and were taken out of them."""
    deleted: list[str] = []
    """The businesses that were deleted after its snapshot was taken, and are in no table."""
    excluded_rows: ExcludedRows = ExcludedRows()
    variant_of: str | None = None
    """The release that has the same rankings, where this one differs only by exclusions."""
    previous: str | None
    retrain_reason: str | None
    retrained_as_of: date
    model_versions: dict[str, str]
    mlflow_run_ids: dict[str, str]
    mlflow_experiment_id: str
    dag_run_id: str | None
    metrics: dict[str, dict[str, float]]
    models: dict[str, GateRecord]
    drift: Drift
    later_scores: list[Backtest]
    # These are filled in as the release is written, audited and published.
    tables: dict[str, TableSummary] = {}
    database_checksum: str = ""
    audit: AuditRecord = AuditRecord()
    overruled: Overruling | None = None

    @property
    def excluded(self) -> list[str]:
        """The restaurants that were ranked, and that no table or look-up may recommend."""
        return [*self.blocked, *self.closed, *self.deleted]

    @property
    def list_rules(self) -> ListRules:
        return ListRules.of(self.settings["lists"])

    @property
    def batch_ids(self) -> list[int]:
        return [batch["id"] for batch in self.batches]
