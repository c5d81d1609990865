"""The templates, and the few filters that they word and draw figures with."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from yelp_pipeline.monitoring.status import hours_since
from yelp_pipeline.web import charts


def render(template: str, served: bool, **values: Any) -> str:
    """A page that is not `served` stands alone, so it links to no other."""
    return environment.get_template(f"{template}.html").render(served=served, **values)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float, style: str = ".3f") -> str:
    return format(value, style).replace("-", "\N{MINUS SIGN}")


def age(moment: datetime) -> str:
    hours = hours_since(moment)
    if hours < 1:
        return counted(max(1, round(hours * 60)), "minute")
    return counted(round(hours), "hour") if hours < 48 else counted(round(hours / 24), "day")


def with_code(message: str) -> Markup:
    """The pipeline's messages put commands in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(message))))


environment = Environment(
    loader=PackageLoader("yelp_pipeline.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.globals |= {"charts": charts, "zip": zip}
environment.filters |= {
    "age": age,
    "counted": counted,
    "figure": figure,
    "in_quotes": "“{}”".format,
    "moment": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "quoted": lambda text: quote(str(text), safe=""),
    "signed": lambda value: figure(value, "+z.2f"),
    "with_code": with_code,
}
