"""A study's comparisons in MLflow: a child run for each experiment."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from yelp_pipeline.evaluation.comparison import slug
from yelp_pipeline.registry.tracking import Tracking
from yelp_pipeline.studies.findings import Section, Table

EXPERIMENT = "yelp-pipeline-studies"


def log_section(store: Tracking, run_id: str, section: Section) -> None:
    store.log(run_id, metrics={"seconds": section.seconds})
    for table in section.tables:
        store.log(run_id, metrics=metrics_of(table))
        store.client.log_text(run_id, table.cells.to_csv(), f"tables/{table.key}.csv")
    for plot in section.plots:
        store.client.log_image(run_id, plot.image, f"plots/{plot.key}.png")
    if section.verdicts:
        verdicts: dict[str, Any] = {"verdicts": [vars(each) for each in section.verdicts]}
        store.client.log_dict(run_id, verdicts, "verdicts.json")


def metrics_of(table: Table) -> dict[str, float]:
    """Every number in the table, named by table, row, source and measure."""
    return {
        "/".join([table.key, *map(slug, (row, *column))]): float(value)
        for column, cells in table.cells.items()
        for row, value in cells.items()
        if isinstance(value, Real | Decimal) and np.isfinite(float(value))
    }
