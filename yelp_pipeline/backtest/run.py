"""Running a backtest, and recording it in MLflow. Nothing is registered or published."""

from collections.abc import Collection
from datetime import date
from textwrap import indent

from yelp_pipeline.backtest.report import Backtest
from yelp_pipeline.backtest.request import Variants, rolling_windows
from yelp_pipeline.backtest.scores import WindowScores, score_window
from yelp_pipeline.backtest.summary import EVERYONE, Row, list_rows, model_rows
from yelp_pipeline.core import progress
from yelp_pipeline.evaluation.comparison import slug
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.recommend.recommenders.loading import chosen_class
from yelp_pipeline.refresh.plan import RELEASE_SETTINGS
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.registry.tracking import Tracking, run_page, tracking

EXPERIMENT = "yelp-pipeline-backtests"


def run_backtest(variants: Variants, dates: Collection[date], until: date | None) -> Backtest:
    """`until` ends the last date's window. By default it runs to the newest review."""
    settings = next(iter(variants.values()))
    for each in variants.values():
        chosen_class(each)
    whole = inputs_for(settings, until, "snapshot").snapshot
    windows, data = rolling_windows(dates, whole), warehouse.state(settings.paths)
    assert data, "the snapshot came from it"
    days = " ".join(str(each.as_of) for each in windows)

    with (
        tracking(settings.paths, EXPERIMENT) as store,
        store.child_run(f"evaluate {', '.join(variants)}"[:200], parent=None) as run_id,
    ):
        store.client.set_tag(run_id, "synthetic", data.synthetic)
        shared = {"as_of": days, "until": whole.as_of, "digest": {"data": data.digest}}
        store.log(run_id, shared)
        scores = [
            score_window(variants, window, whole) for window in progress.track(windows, "Dates")
        ]
        result = Backtest(
            windows=windows,
            lists=list_rows(scores),
            models=model_rows(scores),
            synthetic=data.synthetic,
            folder=settings.paths.studies / run_id,
            run_id=run_id,
            mlflow_url=run_page(settings, store.experiment_id, run_id),
        )
        result.save()
        _log(store, result, variants, scores, shared)
    return result


def _log(
    store: Tracking, result: Backtest, variants: Variants, scores: list[WindowScores], shared: Row
) -> None:
    """Each variant and the baseline get a child run, so that MLflow can set them side by side."""
    for label in scores[0].lists:
        with store.child_run(label, result.run_id) as child:
            store.log(child, shared, _metrics(label, result, scores))
            if label in variants:
                recorded = variants[label].model_dump(mode="json", include=RELEASE_SETTINGS)
                store.log(child, {"settings": recorded})
    store.client.log_artifacts(result.run_id, str(result.folder))
    # An indented block is shown as it is, in a fixed width.
    summary = indent(result.text(slices=False), "    ")
    store.client.set_tag(result.run_id, "mlflow.note.content", summary[:5000])


def _metrics(label: str, result: Backtest, scores: list[WindowScores]) -> Row:
    def numbers(row: Row) -> Row:
        return {name: value for name, value in row.items() if isinstance(value, int | float)}

    metrics: Row = {}
    for row in (row for row in result.lists if row["recommender"] == label):
        kind, _, name = row["slice"].partition(": ")
        found = numbers(row)
        metrics |= found if kind == EVERYONE else {f"{kind}/{slug(name) or 'unnamed'}": found}
    for window, each in zip(result.windows, scores, strict=True):
        name = f"date/{slug(str(window.as_of))}"
        metrics[name] = each.lists[label].metrics | metrics.get(name, {})
    others = (row for row in result.models if row["recommender"] == label)
    return metrics | {row["model"]: numbers(row) for row in others}
