"""What counts as a like, and the least that any model needs to learn from."""

from datetime import date

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.snapshot.tables import Snapshot

LIKED = 4
"""The fewest stars of a review that is positive, and of a restaurant that its author liked."""
LEAST_REVIEWS = 20


def reviews_to_learn_from(snapshot: Snapshot, until: date) -> int:
    """How many reviews precede `until`, if enough of them are in scope."""
    if (found := len(snapshot.in_scope_between(None, until))) < LEAST_REVIEWS:
        raise PipelineError(
            f"Too little data to train on: {found} reviews in scope are dated before {until}, "
            f"and {LEAST_REVIEWS} are needed. The later ones are held out to measure the models.",
            "Ingest a longer history, widen the scope, or lower training.holdout_days.",
        )
    return snapshot.reviews_before(until)
