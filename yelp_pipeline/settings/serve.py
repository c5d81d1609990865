"""The HTTP service."""

from pydantic import Field

from yelp_pipeline.settings.section import Section


class Serve(Section):
    token: str | None = Field(default=None, pattern=r"^[!-~]*$", repr=False, exclude=True)
    """The bearer token of `serve`; by default a generated one. No run or release records it."""
