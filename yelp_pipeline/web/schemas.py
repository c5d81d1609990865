"""The base classes of the API's responses. A field's docstring becomes its OpenAPI description."""

from datetime import date

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class ReleaseResponse(Schema):
    release_id: str
    """The one release that the whole response comes from."""
    as_of: date
    """The release knows nothing dated this day or later."""
    synthetic: bool
    """Whether the data is generated."""


class Business(Schema):
    business_id: str
    name: str | None
    city: str | None
    categories: list[str]


class ErrorResponse(Schema):
    cause: str
    fix: str
