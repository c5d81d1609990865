"""The base classes of the API's responses. A field's docstring becomes its OpenAPI description."""

from datetime import date

from yelp_pipeline.registry.records import Record


class ReleaseResponse(Record):
    release_id: str
    """The one release that the whole response comes from."""
    as_of: date
    """The release knows nothing dated this day or later."""
    synthetic: bool
    """Whether the data is generated."""


class Business(Record):
    business_id: str
    name: str | None
    city: str | None
    categories: list[str]


class ErrorResponse(Record):
    cause: str
    fix: str
