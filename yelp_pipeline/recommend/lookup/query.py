"""What can be asked of a release. The command, the client and the service all check it here."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from yelp_pipeline.core.errors import PipelineError

WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
MINUTES_PER_DAY = 24 * 60
MAX_TOP = 100


class BadQuery(PipelineError):
    """A parameter is out of bounds, or names something that the release does not have."""


class UnknownUser(BadQuery):
    """There is no list for the user, and no place to treat them as a visitor in."""

    @classmethod
    def of(cls, user_id: str | None, is_known: bool) -> Self:
        fix = "Check the id, or give a city, a position or a liked restaurant too."
        if is_known:
            return cls(f"No review, tip or friend places the user {user_id!r} in a metro.", fix)
        return cls(f"This release does not know the user {user_id!r}.", fix)


def _position(given: Any) -> tuple[float, float]:
    with suppress(ValueError, TypeError):
        latitude, longitude = map(float, given.split(",") if isinstance(given, str) else given)
        if abs(latitude) <= 90 and abs(longitude) <= 180:
            return latitude, longitude
    fix = "Give the latitude (-90 to 90) and then the longitude (-180 to 180), as in 39.95,-75.16."
    raise BadQuery(f"{given!r:.60} is not a position.", fix)


def _minute_of_week(given: Any) -> int:
    text = str(given).strip()
    if spoken := re.fullmatch(r"([A-Za-z]{3,})\s+([01]?\d|2[0-3]):([0-5]\d)", text, re.ASCII):
        for day, name in enumerate(WEEKDAYS):
            if name.startswith(spoken[1].title()):
                return day * MINUTES_PER_DAY + int(spoken[2]) * 60 + int(spoken[3])
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        # A date alone would pass for midnight, and the release knows no restaurant's time zone.
        if len(text) > len("2021-06-04") and not moment.tzinfo:
            return moment.weekday() * MINUTES_PER_DAY + moment.hour * 60 + moment.minute
    fix = 'Give a day and a time with no zone, as in "Friday 23:30" or 2021-06-04T23:30.'
    raise BadQuery(f"{text!r:.60} is not a local time.", fix)


def _several(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


AS_TEXT = WithJsonSchema({"type": "string"})
Text = Annotated[str, Field(max_length=200)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_several)]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    user_id: Text | None = None
    """A Yelp user id. Without a known one, the list is a visitor's, and needs a place or likes."""
    top: int | None = Field(default=None, ge=1, le=MAX_TOP)
    """How many restaurants to list. By default, as many as a published list has."""
    near: Annotated[tuple[float, float], BeforeValidator(_position), AS_TEXT] | None = None
    """Where the user is, as LATITUDE,LONGITUDE."""
    city: Text | None = None
    """The city that the user is in, as "Name" or "Name, State"."""
    within_km: float | None = Field(default=None, gt=0, le=20_000, allow_inf_nan=False)
    """Only this close to the position, the city's centre, a like, or else a recent visit."""
    open_at: Annotated[int, BeforeValidator(_minute_of_week), AS_TEXT] | None = None
    """Only those open at this local time, such as "Friday 23:30" or 2021-06-04T23:30."""
    max_price: int | None = Field(default=None, ge=1, le=4)
    """Only those whose price range is at most this."""
    category: Texts = Field(default=(), max_length=20)
    """Only those in any of these categories."""
    like: Texts = Field(default=(), max_length=50)
    """The ids of restaurants that the user likes."""
    exclude: Texts = Field(default=(), max_length=500)
    """The ids of restaurants to leave out."""

    @classmethod
    def parse(cls, /, **given: Any) -> Self:
        """An option that is `None` is left out. `open_at` becomes minutes since Monday began."""
        try:
            query = cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            faults = [f"`{each['loc'][0]}`: {each['msg']}." for each in error.errors()[:3]]
            fix = f"The parameters are: {', '.join(cls.model_fields)}."
            raise BadQuery(" ".join(faults), fix) from None
        if query.near and query.city is not None:
            raise BadQuery("Both a position and a city were given.", "Give one of them.")
        if query.user_id is None and query.city is None and not (query.near or query.like):
            fix = "Give a city, a position or a liked restaurant, or else a user's id."
            raise BadQuery("A visitor's list needs a place.", fix)
        return query

    @property
    def is_plain(self) -> bool:
        """Whether it has no filter, place or like, so that the published list answers it."""
        asked = (name for name in self.model_fields_set if getattr(self, name) != ())
        return {"user_id", "top"}.issuperset(asked)
