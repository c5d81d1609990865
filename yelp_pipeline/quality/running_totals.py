"""Running totals per user or business, from which point-in-time features are read."""

import numpy as np

from yelp_pipeline.core.arrays import Arrays, frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.quality.history import ReviewColumns

HIGH_QUALITY_VOTES = 3
"""A review with at least this many votes is of high quality."""

HISTORY_FEATURES = (
    "reviews",
    "votes",
    "votes_per_review",
    "high_quality_share",
    "last_few_votes_per_review",
    "last_dozen_votes_per_review",
    "last_dozen_high_quality_share",
    "recent_reviews",
    "recent_votes_per_review",
    "mean_stars",
    "usual_length",
    "days_since_first",
    "days_since_last",
    "last_dozen_plain_votes",
)
"""In the order that `_summarise` writes. Votes per review and lengths are means of logarithms."""

# The columns of the totals. FAST and SLOW are counts that decay with each review, and RECENT is
# one that decays with time. Each is followed by sums that decay in the same way.
COUNT, FIRST_DAY, LAST_DAY, STARS, TEXTS, LENGTH, VOTED, VOTES, LOG_VOTES, HIGH = range(10)
FAST, FAST_VOTES, SLOW, SLOW_VOTES, SLOW_HIGH, SLOW_RAW, RECENT, RECENT_VOTES = range(10, 18)
FAST_DECAY, SLOW_DECAY = 0.65, 0.92
RECENT_DAYS = 90
# Means are damped by one review with these values, so that one lucky review does not dominate.
PRIOR_LOG_VOTES, PRIOR_HIGH = 0.45, 0.1


class RunningTotals:
    """Scans a history once in date order, so a later call may not ask for an earlier day."""

    def __init__(self, history: ReviewColumns, side: str) -> None:
        """`side` names the column to group by: "user" or "business"."""
        entities = getattr(history, side)
        columns = entities, history.day, history.stars, history.tokens, history.votes
        self._history = tuple(map(frozen, columns))
        self._totals = np.zeros((entities.max(initial=-1) + 1, RECENT_VOTES + 1), np.float32)
        self._position = 0

    def read(self, entities: np.ndarray, days: np.ndarray) -> dict[str, np.ndarray]:
        """The `HISTORY_FEATURES` of each entity's reviews before its day, or NaN if it has none."""
        summaries = np.full((len(entities), len(HISTORY_FEATURES)), np.nan, np.float32)
        queries = entities.astype(np.int32), days.astype(np.int32), np.argsort(days, kind="stable")
        self._position = _read(self._history, self._totals, self._position, queries, summaries)
        return dict(zip(HISTORY_FEATURES, summaries.T, strict=True))


@kernel(nogil=True)
def _read(history: Arrays, totals: np.ndarray, start: int, queries: Arrays, out: np.ndarray) -> int:
    """Add reviews from `start` on, up to each query's cut-off, and return the new position."""
    (entities, days, stars, tokens, votes), (ids, cutoffs, order) = history, queries
    position = start
    for row in order:
        while position < len(days) and days[position] < cutoffs[row]:
            total = totals[entities[position]]
            _add_review(total, days[position], stars[position], tokens[position], votes[position])
            position += 1
        if 0 <= ids[row] < len(totals) and totals[ids[row], COUNT]:
            _summarise(totals[ids[row]], cutoffs[row], out[row])
    return position


@kernel(inline="always")
def _add_review(total: np.ndarray, day: int, stars: int, tokens: int, votes: int) -> None:
    if not total[COUNT]:
        total[FIRST_DAY] = total[LAST_DAY] = day
    decay = np.exp((total[LAST_DAY] - day) / RECENT_DAYS)
    total[COUNT] += 1
    total[LAST_DAY] = day
    total[STARS] += stars
    total[TEXTS] += tokens > 0
    total[LENGTH] += np.log(1 + tokens)
    voted, log_votes, high = votes >= 0, np.log(1 + max(votes, 0)), votes >= HIGH_QUALITY_VOTES
    total[VOTED] += voted
    total[VOTES] += max(votes, 0)
    total[LOG_VOTES] += log_votes
    total[HIGH] += high
    total[FAST] = total[FAST] * FAST_DECAY + voted
    total[FAST_VOTES] = total[FAST_VOTES] * FAST_DECAY + log_votes
    total[SLOW] = total[SLOW] * SLOW_DECAY + voted
    total[SLOW_VOTES] = total[SLOW_VOTES] * SLOW_DECAY + log_votes
    total[SLOW_HIGH] = total[SLOW_HIGH] * SLOW_DECAY + high
    total[SLOW_RAW] = total[SLOW_RAW] * SLOW_DECAY + max(votes, 0)
    total[RECENT] = total[RECENT] * decay + voted
    total[RECENT_VOTES] = total[RECENT_VOTES] * decay + log_votes


@kernel(inline="always")
def _summarise(total: np.ndarray, day: int, summary: np.ndarray) -> None:
    decay = np.exp((total[LAST_DAY] - day) / RECENT_DAYS)
    summary[0] = total[COUNT]
    summary[1] = total[VOTES]
    summary[2] = (total[LOG_VOTES] + PRIOR_LOG_VOTES) / (total[VOTED] + 1)
    summary[3] = (total[HIGH] + PRIOR_HIGH) / (total[VOTED] + 1)
    summary[4] = (total[FAST_VOTES] + PRIOR_LOG_VOTES) / (total[FAST] + 1)
    summary[5] = (total[SLOW_VOTES] + PRIOR_LOG_VOTES) / (total[SLOW] + 1)
    summary[6] = (total[SLOW_HIGH] + PRIOR_HIGH) / (total[SLOW] + 1)
    summary[7] = total[RECENT] * decay
    summary[8] = (total[RECENT_VOTES] * decay + PRIOR_LOG_VOTES) / (total[RECENT] * decay + 1)
    summary[9] = total[STARS] / total[COUNT]
    summary[10] = total[LENGTH] / total[TEXTS] if total[TEXTS] else np.nan
    summary[11] = day - total[FIRST_DAY]
    summary[12] = day - total[LAST_DAY]
    summary[13] = total[SLOW_RAW] / (total[SLOW] + 1)
