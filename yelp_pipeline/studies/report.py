"""The study as one HTML file that needs nothing else."""

import base64
import io
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from yelp_pipeline.studies.findings import PRINTED, Plot, Section


def render(sections: list[Section], **facts: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters.update(cell=cell, data_uri=data_uri)
    return pages.get_template("report.html").render(sections=sections, PRINTED=PRINTED, **facts)


def cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        size = abs(float(value))
        return format(value, ",.1f" if size >= 100 else ".6f" if 0 < size < 0.001 else ".3f")
    return str(value)


def data_uri(plot: Plot) -> str:
    plot.image.save(png := io.BytesIO(), "png")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
