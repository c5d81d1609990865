"""Data drift: whether the reviews since the live release look like those before them.

Each signal is compared by the population stability index over the deciles of the earlier reviews:
PSI = sum((new share - old share) * ln(new share / old share)).
"""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.evaluation.bootstrap import Interval, interval
from yelp_pipeline.learning.model import Model
from yelp_pipeline.registry.gate import MIN_ROWS
from yelp_pipeline.release.manifest import Drift
from yelp_pipeline.release.reader import Release
from yelp_pipeline.sentiment.model import SentimentModel
from yelp_pipeline.snapshot.tables import LIKED_STARS, Snapshot
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import tokenize

SAMPLE = 2000
# Below this, chance alone moves the index by a good part of the limit.
MIN_DRIFT_ROWS = 200
# The customary reading of a population stability index: past this, the population has changed.
DRIFT_LIMIT = 0.25
COMMON_WORDS = 300
# Three stars go with praise as often as with complaint, so no text contradicts them.
NEUTRAL_STARS = 3
# Genuine reviews of any one rating stay far below this, and shuffled stars are far above it.
EXCESS_ERROR_LIMIT = 0.05
# A text with under half the usual share of common words is in another language.
FOREIGN_WORD_RATIO = 0.5


def measure_drift(snapshot: Snapshot, live: Release) -> Drift:
    is_fresh = "(NOT list_contains($published, batch_id) OR date >= $since::DATE)"
    values = {"published": live.manifest.batch_ids, "since": live.manifest.as_of}
    fresh = sample(snapshot, is_fresh, "hash(review_id)", values)
    if fresh.empty:
        return Drift()

    model = SentimentModel.load(live.model_folder("sentiment"))
    before = sample(snapshot, f"NOT {is_fresh}", "review DESC", values, group="true")
    shifts = {}
    if min(len(fresh), len(before)) >= MIN_DRIFT_ROWS:
        both = signals(pd.concat([before, fresh], ignore_index=True), len(before), model)
        shifts = {
            name: stability_index(each[: len(before)], each[len(before) :])
            for name, each in both.items()
        }
    batches = checkable(fresh, before if len(before) else any_reviews(snapshot)).groupby("batch_id")
    suspects = [
        int(batch)
        for batch, rows in batches
        if len(rows) >= MIN_ROWS and excess_error(model, rows).low > EXCESS_ERROR_LIMIT
    ]
    drifted = [name for name, shift in shifts.items() if shift > DRIFT_LIMIT]
    return Drift(rows=len(fresh), shifts=shifts, drifted=drifted, suspect_batches=suspects)


def unexplained_batches(
    snapshot: Snapshot, challenger: Model, suspects: list[int], trained_until: date
) -> list[int]:
    """The suspect batches on whose held-out reviews the challenger does not beat the baseline."""

    def is_explained(batch: int) -> bool:
        held_out = "batch_id = $batch AND date >= $since"
        values = {"batch": batch, "since": trained_until}
        rows = sample(snapshot, held_out, "hash(review_id)", values)
        rows = checkable(rows, any_reviews(snapshot))
        return len(rows) >= MIN_ROWS and beats_guessing(challenger, rows)

    return [batch for batch in suspects if not is_explained(batch)]


def sample(
    snapshot: Snapshot, condition: str, order: str, values: dict[str, Any], group: str = "batch_id"
) -> pd.DataFrame:
    query = sql.script(__file__, "sample").format(condition=condition, order=order, group=group)
    return snapshot.connect().execute(query, values | {"size": SAMPLE}).df()


def any_reviews(snapshot: Snapshot) -> pd.DataFrame:
    return sample(snapshot, "true", "hash(review_id)", {}, group="true")


def checkable(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The reviews whose stars a text could contradict: not neutral, and in the others' language."""
    rows = rows[rows["text"].notna() & (rows["stars"] != NEUTRAL_STARS)]
    usual = others["text"].dropna()
    if rows.empty or usual.empty:
        return rows
    shares = common_word_shares(tokenize([*usual, *rows["text"]]).only_words(), len(usual))
    return rows[shares[len(usual) :] >= FOREIGN_WORD_RATIO * np.median(shares[: len(usual)])]


def excess_error(model: Model, rows: pd.DataFrame) -> Interval:
    """How much more often the model is wrong than its own probabilities say that it should be."""
    predicted = model.predict(rows[["text"]])["positive_probability"].to_numpy()
    is_wrong = (predicted > 0.5) != (rows["stars"] >= LIKED_STARS).to_numpy()
    return interval(is_wrong - np.minimum(predicted, 1 - predicted))


def beats_guessing(model: Model, rows: pd.DataFrame) -> bool:
    """Whether the squared error is clearly smaller than that of always guessing the mean."""
    liked = (rows["stars"] >= LIKED_STARS).to_numpy(float)
    predicted = model.predict(rows[["text"]])["positive_probability"].to_numpy()
    # Where nearly all stars agree, their mean is a guess that no model could beat.
    guess = np.clip(liked.mean(), 0.3, 0.7)
    return interval((liked - guess) ** 2 - (liked - predicted) ** 2).low > 0


def signals(rows: pd.DataFrame, earlier: int, model: Model) -> dict[str, np.ndarray]:
    """One value per review for each signal. The first `earlier` rows say which words are common."""
    texts = rows["text"].fillna("")
    documents = tokenize(texts.tolist())
    return {
        "stars": rows["stars"].to_numpy(),
        "text_length": np.diff(documents.offsets),
        "common_words": common_word_shares(documents, earlier),
        "sentiment": model.predict(texts.to_frame())["positive_probability"].to_numpy(),
    }


def common_word_shares(documents: Documents, earlier: int) -> np.ndarray:
    """The share of each document's words that are common in the first `earlier` documents."""
    common = documents.take(np.arange(earlier)).most_common(COMMON_WORDS)
    running = np.concatenate([[0], np.cumsum(np.isin(documents.ids, common))])
    return np.diff(running[documents.offsets]) / np.maximum(np.diff(documents.offsets), 1)


def stability_index(before: np.ndarray, after: np.ndarray) -> float:
    """The population stability index, over the deciles of `before`."""
    edges = np.unique(np.quantile(before, np.linspace(0.1, 0.9, 9), method="lower"))

    def shares(values: np.ndarray) -> np.ndarray:
        counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
        return np.asarray(np.maximum(counts / len(values), 1e-3))

    old, new = shares(before), shares(after)
    return float(np.sum((new - old) * np.log(new / old)))
