"""What a person may adjust in a study."""

from datetime import date
from typing import Any, Literal

from pydantic import Field, PositiveInt, ValidationError

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.settings.section import Section


class StudyOptions(Section):
    """`None` leaves a choice to the paper's preset."""

    paper: Literal["thesis", "quality", "both"] = "both"
    as_of: date | None = None
    split: date | None = None
    """Stars and lists are tested from this day on."""
    city: str | None = None
    years: int = Field(default=3, ge=1, le=100)
    min_user_reviews: PositiveInt | None = None
    min_restaurant_reviews: PositiveInt | None = None
    state: str | None = None
    test_year: int | None = Field(default=None, ge=2005, le=2200)
    """Review quality is learned from the year before, and tested on this one."""


def read_options(**given: Any) -> StudyOptions:
    try:
        return StudyOptions(**given)
    except ValidationError as error:
        faults = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        fix = "`yelp-pipeline study --help` lists the options."
        raise PipelineError(f"Invalid options: {faults}.", fix) from error
