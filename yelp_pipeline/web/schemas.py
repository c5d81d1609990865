"""The base classes of the API's responses. A field's docstring becomes its OpenAPI description."""

from datetime import date
from typing import Annotated

from fastapi import Query

from yelp_pipeline.registry.records import Record

Page = Annotated[int, Query(ge=1, le=1_000_000, description="The page, from 1.")]


class ReleaseResponse(Record):
    release_id: str
    """The one release that the whole response comes from."""
    as_of: date
    """The release knows nothing dated this day or later."""
    synthetic: bool
    """Whether the data is generated."""


class Paged(ReleaseResponse):
    page: int
    page_size: int
    total: int
    """The number of rows on all pages."""


def paging(page: int, size: int, total: int) -> dict[str, int]:
    return {"page": page, "page_size": size, "total": total}


class Business(Record):
    business_id: str
    name: str | None
    city: str | None
    categories: list[str]


class ErrorResponse(Record):
    cause: str
    fix: str
