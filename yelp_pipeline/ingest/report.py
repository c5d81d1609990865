"""What an ingest did."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from yelp_pipeline.validation.results import CheckResult

COUNTS = ("read", "new", "updated", "unchanged", "quarantined")


@dataclass
class FileReport:
    """read = new + updated + unchanged + quarantined + forgotten."""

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
    forgotten: int = 0
    """How many rows were dropped because their users are forgotten."""
    deleted: int = 0
    """How many rows of a file of reviews or businesses say `"deleted": true`."""


@dataclass
class StrayReviews:
    """Stored reviews that lie too far after all the others to set the as-of date."""

    count: int
    example: str
    newest_review: date
    """The last day of the other reviews."""


@dataclass
class Report:
    batch_id: int | None = None
    """None when there was nothing to apply."""
    changed: bool = False
    """Whether the data in the warehouse is different now."""
    files: list[FileReport] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The files that were not loaded, and why."""
    checks: list[CheckResult] = field(default_factory=list)
    data_docs: Path | None = None
    replaced: Path | None = None
    """Where the earlier warehouse is kept, after `--replace`."""
    withheld_rows: int = 0
    """How many rows the repeated files would change if they were accepted."""
    stray_reviews: StrayReviews | None = None
    unmatched_flags: dict[str, int] = field(default_factory=dict)
    """By table, the new deletions and dismissals of a review or business that is not stored."""

    def notes(self) -> list[str]:
        lines = [f"Skipped {name}: {why}." for name, why in self.skipped.items()]
        for file in self.files:
            lines += [
                f"Quarantined {n:,} in {file.name}: {why}." for why, n in file.reasons.items()
            ]
            if file.forgotten:
                lines.append(
                    f"Dropped {file.forgotten:,} in {file.name}: their users are forgotten."
                )
            if file.deleted:
                lines.append(f"Deleted by {file.name}: {file.deleted:,} {file.table}.")
            if file.unknown_columns:
                lines.append(f"Ignored in {file.name}: {', '.join(file.unknown_columns)}.")
        warnings = [check for check in self.checks if not check.passed]
        lines += [f"Warning, {each.table}: {each.problem}." for each in warnings]
        lines += [
            f"Warning, {table}: {count:,} with an id that is not stored. Check the ids. "
            "The flag applies if its row comes later."
            for table, count in self.unmatched_flags.items()
        ]
        if strays := self.stray_reviews:
            lines.append(
                f"Warning, reviews: {strays.count:,} dated long after the others, such as "
                f"{strays.example}. They are stored, but the data counts as ending on "
                f"{strays.newest_review} until more reviews reach them."
            )
        if self.withheld_rows:
            lines.append(
                f"Files seen before would change {self.withheld_rows:,} of the stored rows, which "
                "may hold newer values. To apply those changes, ingest them again with --accept."
            )
        if self.replaced:
            lines.append(
                f"The earlier warehouse is kept for an undo until you delete {self.replaced}."
            )
        if self.batch_id is None:
            return [*lines, "Nothing new to ingest."]
        outcome = "is in the warehouse" if self.changed else "changed nothing"
        passed = f"{len(self.checks) - len(warnings)} of {len(self.checks)} checks passed"
        return [*lines, f"Batch {self.batch_id} {outcome}; {passed}: {self.data_docs}"]

    def __str__(self) -> str:
        counts = (
            f"{file.name}: {', '.join(f'{getattr(file, count):,} {count}' for count in COUNTS)}"
            for file in self.files
        )
        return "\n".join([*counts, *self.notes()])
