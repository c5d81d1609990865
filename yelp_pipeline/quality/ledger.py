"""Running totals of each author's or business's reviews, read as they stood on a given day."""

import numpy as np
from numba import njit

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.quality.history import Reviews

MANY_VOTES = 3
"""A review with at least this many votes is of high quality."""

SUMMARIES = (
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

# A ledger's columns. FEW, DOZEN and RECENT are fading counts, each followed by its fading sums.
COUNT, FIRST_DAY, LAST_DAY, STARS, TEXTS, LENGTH, VOTED, VOTES, LOG_VOTES, HIGH = range(10)
FEW, FEW_VOTES, DOZEN, DOZEN_VOTES, DOZEN_HIGH, DOZEN_PLAIN, RECENT, RECENT_VOTES = range(10, 18)
KEEP_FEW, KEEP_DOZEN = 0.65, 0.92
RECENT_DAYS = 90
# Means start from a typical review, so that one lucky review does not make a star.
USUAL_LOG_VOTES, USUAL_HIGH = 0.45, 0.1


class Ledger:
    """Moves through a history in order of date, so no day may precede one already read."""

    def __init__(self, history: Reviews, owners: np.ndarray) -> None:
        """`owners` is the history's column of users or of businesses."""
        columns = owners, history.day, history.stars, history.tokens, history.votes
        self._history = tuple(map(frozen, columns))
        self._totals = np.zeros((owners.max(initial=-1) + 1, RECENT_VOTES + 1), np.float32)
        self._entered = 0

    def read(self, owners: np.ndarray, days: np.ndarray) -> np.ndarray:
        """The `SUMMARIES` of each owner's reviews before a day, or NaN if there are none."""
        summaries = np.full((len(owners), len(SUMMARIES)), np.nan, np.float32)
        asked = frozen(owners.astype(np.int32)), frozen(days.astype(np.int32))
        order = np.argsort(days, kind="stable")
        self._entered = _read(self._history, self._totals, self._entered, *asked, order, summaries)
        return summaries


@njit(cache=True, nogil=True)
def _read(
    history: tuple[np.ndarray, ...],
    totals: np.ndarray,
    entered: int,
    asked: np.ndarray,
    horizons: np.ndarray,
    order: np.ndarray,
    summaries: np.ndarray,
) -> int:
    owners, days, stars, tokens, votes = history
    for row in order:
        while entered < len(days) and days[entered] < horizons[row]:
            total = totals[owners[entered]]
            _enter(total, days[entered], stars[entered], tokens[entered], votes[entered])
            entered += 1
        if 0 <= asked[row] < len(totals) and totals[asked[row], COUNT]:
            _summarise(totals[asked[row]], horizons[row], summaries[row])
    return entered


@njit(inline="always")
def _enter(total: np.ndarray, day: int, stars: int, tokens: int, votes: int) -> None:
    if not total[COUNT]:
        total[FIRST_DAY] = total[LAST_DAY] = day
    fading = np.exp((total[LAST_DAY] - day) / RECENT_DAYS)
    total[COUNT] += 1
    total[LAST_DAY] = day
    total[STARS] += stars
    total[TEXTS] += tokens > 0
    total[LENGTH] += np.log(1 + tokens)
    voted, log_votes, high = votes >= 0, np.log(1 + max(votes, 0)), votes >= MANY_VOTES
    total[VOTED] += voted
    total[VOTES] += max(votes, 0)
    total[LOG_VOTES] += log_votes
    total[HIGH] += high
    total[FEW] = total[FEW] * KEEP_FEW + voted
    total[FEW_VOTES] = total[FEW_VOTES] * KEEP_FEW + log_votes
    total[DOZEN] = total[DOZEN] * KEEP_DOZEN + voted
    total[DOZEN_VOTES] = total[DOZEN_VOTES] * KEEP_DOZEN + log_votes
    total[DOZEN_HIGH] = total[DOZEN_HIGH] * KEEP_DOZEN + high
    total[DOZEN_PLAIN] = total[DOZEN_PLAIN] * KEEP_DOZEN + max(votes, 0)
    total[RECENT] = total[RECENT] * fading + voted
    total[RECENT_VOTES] = total[RECENT_VOTES] * fading + log_votes


@njit(inline="always")
def _summarise(total: np.ndarray, day: int, summary: np.ndarray) -> None:
    fading = np.exp((total[LAST_DAY] - day) / RECENT_DAYS)
    summary[0] = total[COUNT]
    summary[1] = total[VOTES]
    summary[2] = (total[LOG_VOTES] + USUAL_LOG_VOTES) / (total[VOTED] + 1)
    summary[3] = (total[HIGH] + USUAL_HIGH) / (total[VOTED] + 1)
    summary[4] = (total[FEW_VOTES] + USUAL_LOG_VOTES) / (total[FEW] + 1)
    summary[5] = (total[DOZEN_VOTES] + USUAL_LOG_VOTES) / (total[DOZEN] + 1)
    summary[6] = (total[DOZEN_HIGH] + USUAL_HIGH) / (total[DOZEN] + 1)
    summary[7] = total[RECENT] * fading
    summary[8] = (total[RECENT_VOTES] * fading + USUAL_LOG_VOTES) / (total[RECENT] * fading + 1)
    summary[9] = total[STARS] / total[COUNT]
    summary[10] = total[LENGTH] / total[TEXTS] if total[TEXTS] else np.nan
    summary[11] = day - total[FIRST_DAY]
    summary[12] = day - total[LAST_DAY]
    summary[13] = total[DOZEN_PLAIN] / (total[DOZEN] + 1)
