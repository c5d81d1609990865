"""What an ingest did."""

from dataclasses import dataclass, field
from pathlib import Path

from yelp_pipeline.validation.results import CheckResult


@dataclass
class FileReport:
    """read = new + updated + unchanged + quarantined."""

    name: str
    table: str
    read: int
    new: int
    updated: int
    unchanged: int
    quarantined: int
    reasons: dict[str, int]
    """How many rows were quarantined for each reason."""
    unknown_columns: list[str]


@dataclass
class Report:
    batch_id: int | None = None
    """None when every file had been seen before."""
    changed: bool = False
    """Whether the data in the warehouse is different now."""
    files: list[FileReport] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The files that were not loaded, and why."""
    checks: list[CheckResult] = field(default_factory=list)
    data_docs: Path | None = None
    replaced: Path | None = None
    """Where the earlier warehouse is kept, after `--replace`."""
