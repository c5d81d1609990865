"""The results of checks. This module imports no engine, so that reading them is fast."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from yelp_pipeline.core.files import read_json

CHECKS_FILE = "checks.json"
DATA_DOCS_FILE = "index.html"
NOT_RUN = "not run, since the query of another check failed"


@dataclass(frozen=True)
class CheckResult:
    table: str
    check: str
    severity: Literal["fail", "warn"]
    """An expectation that could not be evaluated is always `fail`."""
    passed: bool
    observed: str
    samples: list[dict[str, Any]] = field(default_factory=list)
    """A few of the rows that broke the check, with long values cut short."""
    wording: str = ""
    """The suite's own words for what was found, as in "3 of 20 reviews have no text"."""

    @property
    def problem(self) -> str:
        """What is wrong, if the check did not pass."""
        return self.wording or f'the check "{self.check}" failed (found {self.observed})'

    @property
    def blocks(self) -> bool:
        return not self.passed and self.severity == "fail"

    def __str__(self) -> str:
        headline = f"{self.table}: {self.check} (found {self.observed})"
        return "\n    ".join([headline, *map(str, self.samples)])


def read_checks(report_folder: Path) -> list[CheckResult]:
    return [CheckResult(**each) for each in read_json(report_folder / CHECKS_FILE)]
