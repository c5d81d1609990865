"""Each restaurant's aspect scores, as damped means (Bayesian averages), and a quote for each.

score = (sum of weight * sentiment + DAMPING * metro mean) / (sum of weight + DAMPING)

The sums run over the reviews that mention the aspect.
"""

import numpy as np
import pandas as pd

from yelp_pipeline.learning.weighting import damped_mean
from yelp_pipeline.opinions.lexicon import ASPECTS

DAMPING = 8
MIN_MENTIONS = 3
MIN_QUOTE_TOKENS, MAX_QUOTE_TOKENS = 4, 30
# A clause is clearly positive or negative when its sentiment is this far from one half.
CLEAR_MARGIN = 0.35
KEYS = ["business", "aspect"]


def sum_aspects(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """The sums of the formula. A review counts once for each aspect that it mentions."""
    cells = mentions["row"].to_numpy() * len(ASPECTS) + mentions["aspect"].to_numpy()
    counts = np.bincount(cells)
    found = np.flatnonzero(counts)
    sentiment = np.bincount(cells, mentions["sentiment"])[found] / counts[found]
    rows, aspects = np.divmod(found, len(ASPECTS))
    business, weight = (reviews[name].to_numpy()[rows] for name in ("business", "weight"))
    terms = {"mentions": 1, "weight": weight, "total": weight * sentiment}
    table = pd.DataFrame({"business": business, "aspect": aspects} | terms)
    return table.groupby(KEYS, as_index=False).sum()


def best_quotes(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """The best positive and the best negative sentence for each restaurant and aspect.

    Sentences that are clear and speak of one thing come first, and then the review's quality.
    """
    short = mentions["sentence_length"].between(MIN_QUOTE_TOKENS, MAX_QUOTE_TOKENS)
    mentions = mentions[short & mentions["is_whole"]]
    review = reviews.iloc[mentions["row"]].set_axis(mentions.index)
    margin = (mentions["sentiment"] - 0.5).abs()
    is_one_clause = mentions["clause_length"] == mentions["sentence_length"]
    quotes = mentions[["aspect", "sentence"]].assign(
        business=review["business"],
        review=review["review"],
        is_positive=mentions["sentiment"] >= 0.5,
        merit=4 * (margin >= CLEAR_MARGIN)
        + 2 * (is_one_clause & mentions["is_verdict"])
        + (mentions["sentence_length"] <= 15)
        + review["weight"],
    )
    return quotes.loc[quotes.groupby([*KEYS, "is_positive"])["merit"].idxmax()]


def score_aspects(sums: pd.DataFrame, quotes: pd.DataFrame, metros: np.ndarray) -> pd.DataFrame:
    """The scores that have enough mentions, each with the quote on its side of one half, if any."""
    metro = sums.groupby([metros[sums["business"]], "aspect"])[["total", "weight"]].transform("sum")
    score = damped_mean(sums["total"], sums["weight"], DAMPING, metro["total"] / metro["weight"])
    scores = sums.assign(score=score, is_positive=score >= 0.5)[sums["mentions"] >= MIN_MENTIONS]
    return scores.merge(quotes, "left", [*KEYS, "is_positive"])
