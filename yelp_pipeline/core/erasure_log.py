"""Which forgotten users are still to be erased from the home's files.

The log is apart from the record of forgotten users, so that its loss only repeats an erasure.
"""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home


def log_file(home: Home) -> Path:
    return home.state / "erasure.json"


class ErasureLog(BaseModel):
    erased: list[str] = []
    """The hashes of the users whom an erasure has covered."""
    finished_at: str | None = None
    started_at: str | None = None
    """Set while an erasure runs, and after one that was cut short."""
    unreadable_since: str | None = None
    """When the inbox kept a file that could not be searched for forgotten users."""

    @classmethod
    def read(cls, home: Home) -> Self:
        try:
            return cls.model_validate(read_record(log_file(home)))
        except ValueError:
            return cls()

    def write(self, home: Home) -> None:
        write_json(log_file(home), self)

    def pending(self, forgotten: Forgotten) -> list[str]:
        """When each user who is not yet erased was forgotten."""
        erased = set(self.erased)
        return [at for each, at in forgotten.times.items() if each not in erased]
