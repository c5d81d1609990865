"""Each restaurant's dishes, ranked by TF-IDF with sentiment-weighted term frequencies.

score = (sum over reviewers of review weight * sentiment) * idf * cue rate ** CUE_EXPONENT
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.opinions.mentions import WORD_COLUMNS
from yelp_pipeline.text.tokens import Tokens

PRAISE, COMPLAINT = 0.75, 0.25
MIN_PRAISED_BY = 3
# "Known for its sandwiches" reads better than "known for its sandwich".
PLURAL_PREFERENCE = 3


def count_dishes(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """A row for each dish that enough people praise at a restaurant, in its commonest spelling.

    `reviews` has `business` and `weight`, and holds every review that is read of its restaurants.
    """
    keys = ["business", "dish"]
    mentions = mentions.assign(business=reviews["business"].to_numpy()[mentions["row"]])
    mentions = mentions[mentions.groupby(keys)["row"].transform("size") >= MIN_PRAISED_BY]
    people = mentions.groupby([*keys, "row"], as_index=False).agg(
        low=("sentiment", "min"), high=("sentiment", "max"), cues=("has_cue", "max")
    )
    # A person's strongest opinion counts, since most first say only what they ordered.
    opinion = people["high"].where(people["high"] >= 1 - people["low"], people["low"])
    counts = people[[*keys, "cues"]].assign(
        mentioned_by=1,
        praised_by=opinion >= PRAISE,
        criticised_by=opinion <= COMPLAINT,
        praise=opinion * reviews["weight"].to_numpy()[people["row"]],
    )
    mentions = mentions.assign(votes=np.where(mentions["is_bare_plural"], PLURAL_PREFERENCE, 1))
    spellings = mentions.groupby([*keys, *WORD_COLUMNS], as_index=False)["votes"].sum()
    usual = spellings.loc[spellings.groupby(keys)["votes"].idxmax()].drop(columns="votes")
    return counts.groupby(keys, as_index=False).sum().merge(usual, on=keys)


def spell_dishes(counts: pd.DataFrame, tokens: Tokens) -> pa.Table:
    """Replace the token ids by a `name`."""
    ids = counts[WORD_COLUMNS].to_numpy()
    distinct, inverse = np.unique(ids[ids > 0], return_inverse=True)
    words = pa.array(tokens.words(distinct), pa.string()).take(inverse)
    phrases = pa.ListArray.from_arrays(np.r_[0, np.cumsum((ids > 0).sum(axis=1))], words)
    table = pa.Table.from_pandas(counts.drop(columns=WORD_COLUMNS), preserve_index=False)
    return table.append_column("name", pc.binary_join(phrases, " "))
