"""Each paper's scope, fitted to the data at hand. Both narrow the scope in the settings."""

from dataclasses import dataclass
from datetime import date

import pandas as pd

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.studies.options import StudyOptions

# The thesis's minimum reviews per user and per restaurant, followed by lower fallbacks.
MIN_COUNTS = ((25, 250), (20, 100), (15, 50), (10, 25), (5, 10), (2, 5), (1, 1))
# This is about half of the reviews that the thesis's minimums leave in Las Vegas.
ENOUGH_REVIEWS = 15_000


@dataclass
class Preset:
    scope: Scope
    explanation: str


def thesis_preset(whole: Snapshot, scope: Scope, options: StudyOptions) -> Preset:
    """One city and its last years, without rare users and restaurants."""
    city, rows = _reviews_in(whole, "city", options.city)
    since = max(months_before(whole.as_of, 12 * options.years), scope.since or date.min)
    rows = rows[rows["date"] >= pd.Timestamp(since)]
    by_user = rows.groupby("user")["user"].transform("size")
    by_place = rows.groupby("business")["business"].transform("size")
    sizes = {}
    for per_user, per_restaurant in MIN_COUNTS:
        least = (
            max(options.min_user_reviews or per_user, scope.min_user_reviews),
            max(options.min_restaurant_reviews or per_restaurant, scope.min_restaurant_reviews),
        )
        sizes[least] = int(((by_user >= least[0]) & (by_place >= least[1])).sum())
        if sizes[least] >= ENOUGH_REVIEWS:
            break
    explanation = (
        f"{city} from {since}. Minimum reviews: {least[0]} per user, {least[1]} per restaurant."
    )
    if len(sizes) > 1:
        steps = ", ".join(f"{user} and {place} leave {n:,}" for (user, place), n in sizes.items())
        explanation += (
            f" The thesis's counts leave fewer than {ENOUGH_REVIEWS:,} reviews, so they were "
            f"lowered step by step: {steps}."
        )
    minimums = {"min_user_reviews": least[0], "min_restaurant_reviews": least[1]}
    chosen = scope.model_copy(update={"cities": (city,), "since": since} | minimums)
    return Preset(chosen, explanation)


def quality_preset(whole: Snapshot, scope: Scope, options: StudyOptions) -> Preset:
    """The open restaurants of one state."""
    state, _ = _reviews_in(whole, "state", options.state)
    chosen = scope.model_copy(update={"states": (state,), "open_only": True})
    return Preset(chosen, f"The open restaurants of {state}.")


def months_before(day: date, months: int) -> date:
    earlier: date = (pd.Timestamp(day) - pd.DateOffset(months=months)).date()
    return earlier


def _reviews_in(whole: Snapshot, column: str, asked: str | None) -> tuple[str, pd.DataFrame]:
    """The city or state that was asked for, or else the most reviewed one, and its reviews."""
    rows, labels = whole.reviews[whole.reviews["in_scope"]], whole.restaurants[column].astype("str")
    normalised = labels.str.strip().str.lower()
    sizes = rows.groupby("business").size().groupby(normalised).sum()
    largest = [labels[normalised == each].iloc[0] for each in sizes.nlargest(5).index]
    name = asked or next(iter(largest), "")
    if name.strip().lower() not in sizes.index:
        raise PipelineError(
            f"No reviewed restaurant in scope has the {column} {name!r}.",
            f"The most reviewed are: {', '.join(largest) or 'none'}.",
        )
    return name, rows[(normalised == name.strip().lower()).to_numpy()[rows["business"]]]
