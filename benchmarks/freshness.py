"""What carrying lists forward loses: a day-by-day replay of real data with one trained model.

Each like of a new restaurant is scored by its discounted gain in the user's list of that day.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row
from yelp_pipeline.evaluation.bootstrap import interval
from yelp_pipeline.evaluation.held_out import CUTOFF
from yelp_pipeline.ingest.load import ingest
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import LIKED_STARS

# Both replays end before the standard splits' test windows.
ENDS = {"phoenix": date(2012, 5, 1), "metros": date(2019, 9, 1)}
DAYS, CARRY_DAYS, MAX_LOSS = 84, (2, 3, 4, 7), 0.02


def accuracy(bench: Bench) -> Iterator[Row]:
    for name, end in ENDS.items():
        inputs = trained(bench.work / f"replay-{name}", bench.data / name, end)
        likes, gains = replay(inputs, end - timedelta(DAYS))
        fresh = gains[np.arange(len(likes)), likes["day"]]
        for days in CARRY_DAYS:
            ranked_on = np.maximum(likes["day"] // days * days, likes["last_active"] + 1)
            loss = interval((fresh - gains[np.arange(len(likes)), ranked_on]) / fresh.mean())
            ours = f"loses {loss.mean:.1%} ({loss.low:.1%} to {loss.high:.1%})"
            beside = f"ranking daily: {fresh.mean():.4f} on {len(likes):,} likes"
            work = f"Lists carried for {days} days, {name}"
            yield Row(work, ours, beside, f"{MAX_LOSS:.0%}", loss.mean < MAX_LOSS)


def trained(home: Path, source: Path, end: date) -> StepInputs:
    """Models that have learned nothing from the replayed days."""
    settings = Settings(home=home, training={"holdout_days": DAYS})
    settings.apply_limits()
    ingest(settings, source)
    return inputs_for(settings, end, "gate_recommender")


def replay(inputs: StepInputs, start: date) -> tuple[pd.DataFrame, np.ndarray]:
    """The likes, and the gain of each in the list made on each of the seven days up to its own."""
    reviews = inputs.snapshot.reviews.assign(
        day=lambda rows: (rows["date"] - pd.Timestamp(start)).dt.days
    )
    days = reviews[["user", "day"]].drop_duplicates()
    days["last_active"] = days.groupby("user")["day"].shift()
    likes = (
        reviews[reviews["in_scope"]]
        .drop_duplicates(["user", "business"])
        .merge(days)
        .dropna(subset="last_active")
    )
    likes = likes.query(f"day >= 0 and stars >= {LIKED_STARS}").astype({"last_active": int})
    likes = likes.reset_index(drop=True)

    fitted = RecommenderModel.load(inputs.model_folder("recommender")).fitted
    gains = np.zeros((len(likes), DAYS))
    for day in range(DAYS):
        coming = likes[likes["day"].between(day, day + max(CARRY_DAYS) - 1)]
        builder = fitted.with_features(inputs, start + timedelta(day)).builder
        audience = builder.state.audience
        lists = builder.make(audience[audience["user"].isin(coming["user"])]).to_pandas()
        hits = coming.reset_index().merge(lists[lists["rank"] <= CUTOFF], on=["user", "business"])
        gains[hits["index"], day] = 1 / np.log2(hits["rank"].to_numpy(float) + 1)
    return likes, gains
