"""What every answer of the API has in common. The docstrings of fields become its schema."""

from datetime import date

from pydantic import BaseModel, ConfigDict


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Answer(Shape):
    release_id: str
    """The one release that the whole answer comes from."""
    as_of: date
    """The release knows nothing dated this day or later."""
    synthetic: bool
    """Whether the data is generated."""


class Place(Shape):
    business_id: str
    name: str | None
    city: str | None
    categories: list[str]


class Problem(Shape):
    cause: str
    fix: str
