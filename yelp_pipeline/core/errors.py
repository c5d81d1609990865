"""Failures that the person running the pipeline can act on."""

import re

FULL_DISK = ("No space left on device", "disk is full", "Disk quota exceeded", "File too large")


class PipelineError(Exception):
    """A failure with a known cause and fix, shown without a traceback. Retrying will not help."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause, self.fix = cause, fix

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}".strip()


class Unavailable(PipelineError):
    """Something outside the pipeline is busy or down, so a retry may succeed."""


class NoData(PipelineError):
    """The warehouse is empty. The DAGs skip on this instead of failing."""


class SuspectData(PipelineError):
    """Models that used to work no longer do, so the fault is probably in the data."""


class DamagedRelease(PipelineError):
    """A release's manifest or files are missing or changed."""


class MissingRecommender(PipelineError):
    """A recommender from outside the package cannot run here. What it ranked can still be read."""


class NotLive(PipelineError):
    """A refresh built a release that should have gone live, and something held it back."""


class AuditFailed(PipelineError):
    """A drafted release is not fit to go live."""


def explain(error: BaseException) -> PipelineError:
    """Convert any exception to one with a cause and a fix."""
    if isinstance(error, PipelineError):
        return error
    # DuckDB, Arrow and SQLite each wrap a full disk in an error of their own.
    if any(sign in str(error) for sign in FULL_DISK):
        fix = (
            "Free some space and run again: finished steps are kept, and nothing live has changed."
        )
        return Unavailable("The disk is full.", fix)
    if re.search(r"Library not loaded: \S*libomp", str(error)):
        cause = "The OpenMP library, which XGBoost needs, is not installed."
        return PipelineError(cause, "Run `brew install libomp`, and try again.")
    if isinstance(error, OSError):
        return Unavailable(f"{error}.", "Check the path and its permissions, and run again.")
    fix = "Set YELP_PIPELINE_TRACEBACK=1 and run again to see where."
    return Unavailable(f"Unexpected {type(error).__name__}: {error}.", fix)
