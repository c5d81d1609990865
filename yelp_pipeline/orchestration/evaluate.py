"""The form and the task of `yelp_evaluate`."""

import logging
from datetime import date
from typing import Any

from airflow.sdk import Param

from yelp_pipeline.orchestration.base import LINK_KEY, add_note, exclusive_worker
from yelp_pipeline.settings import Settings, load_settings

log = logging.getLogger(__name__)


def form(settings: Settings) -> dict[str, Param]:
    """It takes no import path, and no settings file, which could hold one."""
    return {
        "as_of": Param(
            type="array",
            items={"type": "string", "format": "date"},
            minItems=1,
            title="As of",
            description="One date a line, as 2021-07-01. The models are trained as of each, and "
            "its lists are scored on the reviews up to the next.",
        ),
        "recommenders": Param(
            [settings.lists.recommender],
            type="array",
            items={"type": "string", "enum": settings.recommender_names},
            examples=settings.recommender_names,
            title="Recommenders",
            description="The others are compared with the first, and all with popularity.",
        ),
        "until": Param(
            None,
            type=["null", "string"],
            format="date",
            title="Until",
            description="Score the last lists on the reviews before this day. Empty uses all.",
        ),
    }


def evaluate(params: dict[str, Any], ti: Any) -> str:
    from yelp_pipeline.backtest.request import read_variants
    from yelp_pipeline.backtest.run import run_backtest

    settings = load_settings()
    variants = read_variants(settings, params["recommenders"])
    dates = [date.fromisoformat(each) for each in params["as_of"]]
    until = date.fromisoformat(params["until"]) if params["until"] else None
    with exclusive_worker(settings):
        result = run_backtest(variants, dates, until)
    log.info("%s", result.text())
    ti.xcom_push(LINK_KEY, result.mlflow_url)
    add_note(result.headline())
    return str(result.folder)
