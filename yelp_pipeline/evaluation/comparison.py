"""A model's lists beside a baseline's, overall and by slice, as the gate and MLflow take them."""

import re
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from yelp_pipeline.evaluation.bootstrap import with_interval
from yelp_pipeline.evaluation.held_out import HeldOutVisits
from yelp_pipeline.learning.model import Evaluation
from yelp_pipeline.learning.plots import CHARACTER_INCHES, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_METROS = 12
# Each label of the slice `history`, and the fewest earlier reviews that it takes.
HISTORIES = {"0": 0, "1": 1, "2_to_4": 2, "5_to_19": 5, "20_or_more": 20}


def compare_lists(
    held_out: HeldOutVisits,
    model: pa.Table,
    popularity: pa.Table,
    categories: pa.ChunkedArray,
    slices: dict[str, np.ndarray],
) -> Evaluation:
    """`slices` has the `metro` and the `history` of each scored user."""
    ours, theirs = held_out.to_lists(model), held_out.to_lists(popularity)
    scores, baseline = held_out.ndcg(ours), held_out.ndcg(theirs)
    metrics = held_out.metrics(ours, categories) | {"users": float(len(scores))}
    metrics |= {f"popularity/{k}": v for k, v in held_out.metrics(theirs, categories).items()}
    reported = {
        "metro": pd.Series(slices["metro"]).value_counts().index[:MAX_METROS],
        "history": [label for label in HISTORIES if label in slices["history"]],
    }
    rows = {}
    for kind, labels in reported.items():
        for label in labels:
            name, members = f"{kind}/{slug(label) or 'unnamed'}", slices[kind] == label
            rows[name] = with_interval("ndcg_at_10", scores[members]) | {
                "popularity_ndcg_at_10": baseline[members].mean(),
                "users": members.sum(),
            }
            metrics |= {f"{name}/{metric}": float(value) for metric, value in rows[name].items()}
    plot = _plot(pd.DataFrame.from_dict(rows, orient="index"))
    guardrails = {"share disappointed": held_out.disappointments(ours)}
    return Evaluation(scores, baseline, slices, metrics, {"ndcg_by_slice": plot}, guardrails)


def slug(label: str) -> str:
    """A label as part of the name of an MLflow metric."""
    return re.sub("[^a-z0-9]+", "_", label.lower()).strip("_")


def _plot(by_slice: pd.DataFrame) -> "Figure":
    labels = [
        f"{name.replace('/', ': ').replace('_', ' ')} ({users:,} users)"
        for name, users in by_slice["users"].items()
    ]
    left = 0.4 + CHARACTER_INCHES * max(map(len, labels))
    figure, axes = new_figure(left + 4.5, 1.2 + 0.3 * len(labels), left)
    axes.hlines(labels, by_slice["ndcg_at_10_low"], by_slice["ndcg_at_10_high"])
    axes.plot(by_slice["ndcg_at_10"], labels, "o", label="lists, with 95% interval")
    axes.plot(by_slice["popularity_ndcg_at_10"], labels, "x", color="grey", label="popularity")
    axes.set(xlabel="NDCG@10", xlim=(0, None))
    axes.invert_yaxis()
    figure.legend(loc="upper center", ncols=2, frameon=False)
    return figure
