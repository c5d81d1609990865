"""Everything that a model may learn from or look up."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import Snapshot

if TYPE_CHECKING:
    from yelp_pipeline.text.tokens import Tokens

MIN_REVIEWS = 20


@dataclass
class StepInputs:
    """The outputs of earlier steps by step name, opened on first use.

    Nothing in it is dated on or after `snapshot.as_of`.
    """

    settings: Settings
    folders: dict[str, Path] = field(default_factory=dict)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.folders["snapshot"])

    @cached_property
    def tokens(self) -> "Tokens":
        from yelp_pipeline.text.tokens import Tokens

        return Tokens.load(self.folders["tokens"])

    @cached_property
    def review_scores(self) -> pd.DataFrame:
        """A row for each of the snapshot's reviews, in their order, and NaN where unknown.

        `sentiment` is the probability of 4 or 5 stars, `opinion` the stars that the text suggests,
        and `quality` the probability of more than two votes.
        """
        return pd.read_parquet(self.folders["review_scores"] / "scores.parquet")

    def count_training_reviews(self, until: date) -> int:
        """Count the reviews before `until`. Raises `PipelineError` if too few are in scope."""
        if (found := len(self.snapshot.in_scope_between(None, until))) < MIN_REVIEWS:
            raise PipelineError(
                f"Too little data to train on: {found} reviews in scope are dated before {until}, "
                f"and {MIN_REVIEWS} are needed. The later ones are held out for evaluation.",
                "Ingest a longer history, widen the scope, or lower training.holdout_days.",
            )
        return self.snapshot.reviews_before(until)

    def reviews_with_text(self, since: date | None, until: date) -> np.ndarray:
        """Those of `snapshot.in_scope_between(since, until)` that have a text."""
        reviews = self.snapshot.in_scope_between(since, until)
        return reviews[self.tokens.has_text[reviews]]

    def model_folder(self, name: str) -> Path:
        """The folder of the served version of a model, with features as of the snapshot's date."""
        return self.folders[f"gate_{name}"] / "model"
