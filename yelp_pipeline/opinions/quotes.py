"""Choosing the sentences that can illustrate an aspect's score."""

import pandas as pd

from yelp_pipeline.opinions.aspects import NEUTRAL
from yelp_pipeline.opinions.verdicts import COMPLAINT, PRAISE

MIN_TOKENS, SHORT_TOKENS, MAX_TOKENS = 3, 16, 30


def best_quotes(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """The best positive and the best negative sentence for each restaurant and aspect.

    A clear opinion that the review's stars bear out comes first. Among those, the review's quality
    counts most, and then how strong, direct and short the sentence is.
    """
    fits = mentions["sentence_length"].between(MIN_TOKENS, MAX_TOKENS) & mentions["is_quotable"]
    found = {name: column.to_numpy()[fits] for name, column in mentions.items()}
    review = {name: column.to_numpy()[found["row"]] for name, column in reviews.items()}
    sentiment, length = found["sentiment"], found["sentence_length"]
    is_positive = sentiment >= NEUTRAL
    is_clear = (sentiment >= PRAISE) | (sentiment <= COMPLAINT)
    is_direct = found["is_statement"] & (found["clause_length"] == length)
    is_borne_out = is_positive == review["is_liked"]
    style = 2 * abs(sentiment - NEUTRAL) + 0.5 * is_direct + 0.25 * (length <= SHORT_TOKENS)
    quotes = {
        "business": review["business"],
        "aspect": found["aspect"],
        "is_positive": is_positive,
        "nth_newest": review["nth_newest"],
        "sentence": found["sentence"],
        "merit": 8 * is_clear + 4 * is_borne_out + 2 * review["weight"] + style,
    }
    table = pd.DataFrame(quotes)
    return table.loc[table.groupby(["business", "aspect", "is_positive"])["merit"].idxmax()]
