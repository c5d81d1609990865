"""How files are taken into the warehouse."""

from pathlib import Path

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from yelp_pipeline.settings.section import Section


class Ingest(Section):
    columns: dict[str, str] = {}
    """A file's own column names and ours, as in `{rating = "stars"}`; `""` ignores a column."""
    max_bad_rows: NonNegativeInt = 20
    """A batch is refused when one of its files has more bad rows than this and than the share."""
    max_bad_share: float = Field(default=0.01, ge=0, le=1)
    """The share of a file's rows that may go to the quarantine."""
    max_date_gap_days: PositiveInt = 90
    """A batch is refused when a few of its reviews come more than this after the rest."""
    inbox_quiet_seconds: NonNegativeFloat = 30
    """How long the inbox must stay unchanged before it is taken."""
    wait_seconds: NonNegativeFloat = 900
    """How long an ingest waits for a refresh that is reading, or for another ingest."""
    suites: Path | None = None
    """A folder of your own expectation suites; by default `expectations/` in the home."""

    def __hash__(self) -> int:
        """Settings are cache keys, and pydantic cannot hash a dict."""
        return hash(self.model_dump_json())
