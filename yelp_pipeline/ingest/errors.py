"""The errors that a delivery causes, and that a retry does not cure."""

from yelp_pipeline.core.errors import PipelineError


class Refused(PipelineError):
    """The files cannot be taken as they are, and the warehouse has not changed."""


class NeedsAcceptance(Refused):
    """The change looks like a mistake, and a person can overrule that with `--accept`."""
