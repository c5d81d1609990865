"""A study's output: a child run in MLflow for each experiment, and one self-contained HTML file."""

import base64
import io
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from yelp_pipeline.evaluation.comparison import slug
from yelp_pipeline.registry.tracking import Tracking
from yelp_pipeline.studies.findings import PRINTED, ReportSection, ReportTable

EXPERIMENT = "yelp-pipeline-studies"


def log_section(store: Tracking, run_id: str, section: ReportSection) -> None:
    store.log(run_id, metrics={"seconds": section.seconds})
    for table in section.tables:
        store.log(run_id, metrics=metrics_of(table))
        store.client.log_text(run_id, table.cells.to_csv(), f"tables/{table.key}.csv")
    for plot in section.plots:
        store.client.log_image(run_id, Image.open(io.BytesIO(plot.png)), f"plots/{plot.key}.png")
    if section.verdicts:
        verdicts: dict[str, Any] = {"verdicts": [vars(each) for each in section.verdicts]}
        store.client.log_dict(run_id, verdicts, "verdicts.json")


def metrics_of(table: ReportTable) -> dict[str, float]:
    """Every number in the table, named by table, row, source and measure."""
    return {
        "/".join([table.key, *map(slug, (row, *column))]): float(value)
        for column, cells in table.cells.items()
        for row, value in cells.items()
        if isinstance(value, Real | Decimal) and np.isfinite(float(value))
    }


def render(sections: list[ReportSection], **provenance: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.filters.update(cell=cell, base64=lambda data: base64.b64encode(data).decode())
    return pages.get_template("report.html").render(
        sections=sections, PRINTED=PRINTED, **provenance
    )


def cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        size = abs(float(value))
        return format(value, ",.1f" if size >= 100 else ".6f" if 0 < size < 0.001 else ".3f")
    return str(value)
