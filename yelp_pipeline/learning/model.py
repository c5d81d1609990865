"""The life of a registered model: trained, measured, brought up to date, asked."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from yelp_pipeline.learning.evidence import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass
class Measurement:
    """How a model did on held-out rows. Two models get the same rows from the same window.

    `scores` and `baseline` hold one figure per row, higher being better, so that the gate can pair
    them. A loss is negated. All of it may be empty, when the window has no usable row.
    """

    scores: np.ndarray
    baseline: np.ndarray
    slices: dict[str, np.ndarray] = field(default_factory=dict)
    """Ways to group the rows, each with a label for every row, such as its metro."""
    metrics: dict[str, float] = field(default_factory=dict)
    """Finite figures for people, named with letters, digits, `_` and `/`."""
    plots: dict[str, "Figure"] = field(default_factory=dict)


class Model(ABC):
    """Learned parameters, fixed at training, and facts about users and places, which are not."""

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

    @classmethod
    @abstractmethod
    def train(cls, evidence: Evidence, until: date) -> Self:
        """Learn from labels dated before `until`. Too little data raises `PipelineError`."""

    @abstractmethod
    def measure(self, evidence: Evidence, since: date) -> Measurement:
        """Score the labels from `since` to the as-of date, with facts from before them.

        A loaded model is measured too, so this cannot rely on the facts that the model holds.
        """

    @abstractmethod
    def at(self, evidence: Evidence) -> Self:
        """The same parameters, with facts as they stand at the evidence's as-of date."""

    @abstractmethod
    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Answer from the model alone, for Yelp's own ids. Call `at` or `load` first."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write parameters and facts into an existing folder, in formats that run no code."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Open what `save` wrote. Large arrays are mapped, so that this is quick at any size."""
