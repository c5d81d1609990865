"""The tables of a backtest: means and paired differences with 95% bootstrap intervals.

A user may be scored on several dates, so the bootstrap resamples users with all their dates.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from yelp_pipeline.backtest.scores import WindowScores
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.evaluation.bootstrap import (
    MIN_DENOMINATOR,
    Counts,
    Interval,
    interval,
    ratio_difference,
    ratio_interval,
)
from yelp_pipeline.evaluation.comparison import HISTORIES, MAX_METROS
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.settings.recommenders import BASELINE

Row = dict[str, Any]
EVERYONE = "all"


def list_rows(windows: list[WindowScores]) -> list[Row]:
    """A row for each slice and recommender. A figure that has too few users behind it is None."""
    users = pd.concat([each.users for each in windows], ignore_index=True)
    labels = list(windows[0].lists)
    values = {
        (label, name): np.concatenate([getattr(each.lists[label], name) for each in windows])
        for label in labels
        for name in ("ndcg", "disappointed", "visits")
    }

    def summarise(found: tuple[str, pd.Series]) -> list[Row]:
        name, members = found
        user = pd.factorize(users["user_id"][members])[0]
        sums = {key: np.bincount(user, each[members]) for key, each in values.items()}
        scored = np.bincount(user, users["is_scored"][members])
        ndcg = {label: (sums[label, "ndcg"], scored) for label in labels}
        shares = {label: (sums[label, "disappointed"], sums[label, "visits"]) for label in labels}
        return [
            {"slice": name, "recommender": label, "users": int(scored.sum())}
            | _figures(label, ndcg, shares)
            for label in labels
        ]

    usable = (each for each in _slices(users) if users["is_scored"][each[1]].any())
    return [row for rows in parallel_map(summarise, usable) for row in rows]


def _slices(users: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    yield EVERYONE, pd.Series(True, users.index)
    if users["date"].nunique() > 1:
        for day in users["date"].unique():
            yield f"date: {day}", users["date"] == day
    for metro in users["metro"].value_counts().index[:MAX_METROS]:
        yield f"metro: {metro}", users["metro"] == metro
    for label in HISTORIES:
        yield f"history: {label.replace('_', ' ')}", users["history"] == label
    # Most papers score only these users.
    yield "history: 1 or more", users["history"] != "0"


def _figures(label: str, ndcg: dict[str, Counts], shares: dict[str, Counts]) -> Row:
    first = next(iter(ndcg))
    is_ours, is_other = label != BASELINE, label not in (BASELINE, first)
    has_visits = shares[label][1].sum() >= MIN_DENOMINATOR
    found = {
        "ndcg_at_10": ratio_interval(ndcg[label]),
        "over_popularity": ratio_difference(ndcg[label], ndcg[BASELINE]) if is_ours else None,
        "over_first": ratio_difference(ndcg[label], ndcg[first]) if is_other else None,
        "share_disappointed": ratio_interval(shares[label]) if has_visits else None,
        "disappointed_over_first": (
            ratio_difference(shares[label], shares[first]) if is_other else None
        ),
    }
    return _columns(found)


def model_rows(windows: list[WindowScores]) -> list[Row]:
    """A row for each variant of each other model that differs, if it had rows to be scored on."""
    rows = []
    for name, variants in windows[0].models.items():
        scores = {
            label: np.concatenate([each.models[name][label] for each in windows])
            for label in variants
        }
        first = next(iter(scores.values()))
        for label, values in scores.items() if len(first) else ():
            gain = None if values is first else interval(values - first)
            described = {"model": name, "recommender": label, "rows": len(values)}
            described["score_name"] = model_class(name).score_name
            rows.append(described | _columns({"score": interval(values), "over_first": gain}))
    return rows


def _columns(figures: dict[str, Interval | None]) -> Row:
    """Each figure as `NAME`, `NAME_low` and `NAME_high`."""
    return {
        name + end: value
        for name, figure in figures.items()
        for end, value in zip(("", "_low", "_high"), figure or [None] * 3, strict=True)
    }
