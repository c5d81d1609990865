"""From described reviews to the calibrated probability of many votes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import xgboost as xgb
from scipy.special import expit

from yelp_pipeline.core.resources import limits
from yelp_pipeline.learning.arrays import load_arrays, save_arrays
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.learning.probabilities import LEAST_PER_CLASS, calibrate, hold_out
from yelp_pipeline.quality.features import as_table, feature_table
from yelp_pipeline.quality.ledger import MANY_VOTES
from yelp_pipeline.quality.words import Words
from yelp_pipeline.text.documents import Documents

ROUNDS = 130
BINS = 64
PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": 5,
    "learning_rate": 0.1,
    "min_child_weight": 20,
    "subsample": 0.6,
    "colsample_bytree": 0.35,
    "max_bin": BINS,
}
# Two votes say more of a review than none, though neither is many, so the trees get a graded label.
GRADES = {0: 0, 1: 0.08, 2: 0.3, 3: 0.7, 4: 0.9, 6: 1}
FRESH_SHARE, OLDEST_HISTORY_DAYS = 0.25, 120
OUT_OF_SCOPE_WEIGHT = 0.4
MOST_TEXTS = 300_000


@dataclass
class Judge:
    trees: xgb.Booster
    words: Words
    to_odds: np.ndarray
    """From the trees' margin, the words' score and 1 to the log-odds."""

    @classmethod
    def fit(cls, evidence: Evidence, reviews: np.ndarray) -> Self | None:
        """Learn from reviews in order of date. None if there is nothing to learn from them."""
        rows = evidence.snapshot.reviews.iloc[reviews]
        high = rows["votes"].to_numpy() >= MANY_VOTES
        if np.bincount(high, minlength=2).min() < LEAST_PER_CLASS:
            return None
        table = feature_table(evidence, reviews, _aged(rows["date"].to_numpy()))
        learned, held_out = hold_out(rows["in_scope"].to_numpy())

        grades = np.interp(rows["votes"], list(GRADES), list(GRADES.values()))
        weights = np.where(rows["in_scope"], 1, OUT_OF_SCOPE_WEIGHT)
        threads = {"nthread": limits.threads}
        matrix = xgb.QuantileDMatrix(
            table.iloc[learned], grades[learned], weight=weights[learned], max_bin=BINS, **threads
        )
        # Unlike `xgb.train`, this keeps the matrix's margins, which are slow to work out again.
        trees = xgb.Booster(PARAMETERS | threads, [matrix])
        for number in range(ROUNDS):
            trees.update(matrix, number)
        residuals = grades[learned] - expit(trees.predict(matrix, output_margin=True))
        margins = trees.reset().inplace_predict(table.iloc[held_out], predict_type="margin")

        texts = np.flatnonzero(evidence.tokens.has_text[reviews[learned]])[-MOST_TEXTS:]
        words = Words.fit(evidence.tokens.take(reviews[learned[texts]]), residuals[texts])
        _, scores = words.read(evidence.tokens.take(reviews[held_out]))
        to_odds = calibrate(np.column_stack([margins, scores]), high[held_out])
        return None if to_odds is None else cls(trees, words, to_odds)

    def __post_init__(self) -> None:
        # Scoring spreads whole pieces over the threads.
        self.trees.set_param({"nthread": 1})

    def probabilities(self, described: dict[str, np.ndarray], documents: Documents) -> np.ndarray:
        marks, scores = self.words.read(documents)
        table = as_table(described, marks)
        # For no rows, XGBoost answers with a matrix.
        margins = self.trees.inplace_predict(table, predict_type="margin").ravel()
        return expit(self.to_odds[0] * margins + self.to_odds[1] * scores + self.to_odds[2])

    def gains(self) -> dict[str, float]:
        """Each feature's share of what the trees' splits gained."""
        gains = self.trees.get_score(importance_type="total_gain")
        return {name: float(gain / np.sum(list(gains.values()))) for name, gain in gains.items()}

    def save(self, folder: Path) -> None:
        folder.mkdir()
        save_arrays(self.words, folder / "words")
        self.trees.save_model(folder / "trees.ubj")
        np.save(folder / "to_odds.npy", self.to_odds)

    @classmethod
    def load(cls, folder: Path) -> Self:
        trees = xgb.Booster(model_file=folder / "trees.ubj")
        return cls(trees, load_arrays(Words, folder / "words"), np.load(folder / "to_odds.npy"))


def _aged(dates: np.ndarray) -> np.ndarray:
    """Horizons as in service, where the history may be up to date or months old."""
    random = np.random.default_rng(0)
    ages = random.integers(OLDEST_HISTORY_DAYS + 1, size=len(dates))
    ages[random.random(len(dates)) < FRESH_SHARE] = 0
    return dates - ages.astype("timedelta64[D]")
