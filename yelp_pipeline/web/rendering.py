"""The Jinja environment, and the filters that format numbers, times and messages."""

import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from yelp_pipeline.monitoring.status import hours_since
from yelp_pipeline.web import charts


def render(template: str, served: bool, **values: Any) -> str:
    """`served` is false for the offline report, which must not link to other pages."""
    return environment.get_template(f"{template}.html").render(served=served, **values)


def pluralise(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_number(value: float, style: str = ".3f") -> str:
    """A value that rounds to zero has no minus sign."""
    return format(value, style.replace(".", "z.")).replace("-", "\N{MINUS SIGN}")


def age(moment: datetime) -> str:
    hours = hours_since(moment)
    if hours < 1:
        return pluralise(max(1, round(hours * 60)), "minute")
    return pluralise(round(hours), "hour") if hours < 48 else pluralise(round(hours / 24), "day")


def with_code(message: str) -> Markup:
    """Escape a message, and turn its `backticks` into code elements."""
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
    "pluralise": pluralise,
    "figure": format_number,
    "in_quotes": "“{}”".format,
    "moment": lambda moment: f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "quoted": lambda text: quote(str(text), safe=""),
    "signed": lambda value: format_number(value, "+.2f"),
    "with_code": with_code,
}
