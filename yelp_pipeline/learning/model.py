"""The interface of a registered model. Training and serving have a type each:

fitted = Model.fitted_class.train(inputs, until)
model = fitted.with_features(inputs)
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.core.errors import MissingRecommender
from yelp_pipeline.learning.inputs import StepInputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Evaluation:
    """A model's results on held-out rows. Any two models get the same rows from one window.

    `scores` and `baseline` hold one value per row, so that the gate can compare them in pairs.
    Higher is better, so a loss is negated. All fields are empty if the window has no usable row.
    """

    scores: np.ndarray
    baseline: np.ndarray
    slices: dict[str, np.ndarray] = field(default_factory=dict)
    """For each way to slice the rows, such as by metro, a label for every row."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Finite values to log to MLflow, named with letters, digits, `_` and `/`."""
    plots: dict[str, "Figure"] = field(default_factory=dict)
    guardrails: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    """Ratios that must not rise, each as a numerator and a denominator for every row.

    Their rows may differ from those of `scores`, but they too are the same for any two models.
    """


class FittedModel(ABC):
    """The parameters that training learned. They stay fixed until the next training."""

    @classmethod
    @abstractmethod
    def train(cls, inputs: StepInputs, until: date) -> Self:
        """Learn from labels dated before `until`. Too little data raises `PipelineError`."""

    @abstractmethod
    def evaluate(self, inputs: StepInputs, since: date) -> Evaluation:
        """Score the labels from `since` to the as-of date, with features from before `since`."""

    @abstractmethod
    def with_features(self, inputs: StepInputs) -> "Model":
        """Add the features of users and businesses as they stand at the as-of date."""


class Model(ABC):
    """Fitted parameters with the features of one date, which is all that `predict` needs."""

    fitted: FittedModel
    fitted_class: ClassVar[type[FittedModel]]
    name: ClassVar[str]
    features_version: ClassVar[int]
    """Raise it when a saved model can no longer be served by this code."""
    summary: ClassVar[str]
    """The model card's first lines: what it predicts, from what, and its limits."""
    score_name: ClassVar[str]
    baseline_name: ClassVar[str]
    example: ClassVar[dict[str, Any]]
    """One input row with every column that `predict` reads."""
    required: ClassVar[tuple[str, ...]]
    """The columns that a caller must give. The others may be absent or null."""

    @abstractmethod
    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Predict for rows that hold Yelp's own ids, without reading a snapshot."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write parameters and features into an existing folder, in formats that run no code."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Open what `save` wrote. Large arrays are memory-mapped, so this is fast at any size."""

    def outside_code(self) -> dict[str, tuple[str, ...]]:
        """The modules that may be from outside the package, with the distributions they import."""
        return {}

    @classmethod
    def can_load(cls, folder: Path) -> bool:
        """False if the code that it needs from outside the package is gone, or has changed."""
        try:
            cls.load(folder)
        except MissingRecommender:
            return False
        return True
