"""Each restaurant's dishes, ranked by TF-IDF with term frequencies weighted by sentiment.

score = (sum over reviewers of weight * verdict) * idf ** 1.5 * sqrt(cue rate)

This module counts within restaurants, and `restaurant_dishes.sql` applies the formula.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.core.arrays import pair_keys, split_keys
from yelp_pipeline.opinions.mentions import WORD_COLUMNS
from yelp_pipeline.opinions.verdicts import COMPLAINT, PRAISE, verdicts
from yelp_pipeline.text.tokens import Tokens

MIN_PRAISED_BY = 3
# "Known for its sandwiches" reads better than "known for its sandwich".
PLURAL_PREFERENCE = 3


def count_dishes(mentions: pd.DataFrame, reviews: pd.DataFrame) -> pd.DataFrame:
    """A row for each dish that several people mention at a restaurant, in its usual spelling."""
    business = reviews["business"].to_numpy()[mentions["row"]]
    items, keys = pd.factorize(pair_keys(business, mentions["dish"].to_numpy()))
    groups, pairs = pd.factorize(pair_keys(items, mentions["row"].to_numpy()))
    item, row = split_keys(pairs)
    verdict = verdicts(groups, mentions["sentiment"].to_numpy(), len(pairs))
    by_reviewer = {
        "mentioned_by": np.ones(len(pairs)),
        "praised_by": verdict >= PRAISE,
        "criticised_by": verdict <= COMPLAINT,
        "praise": verdict * reviews["weight"].to_numpy()[row],
        "cues": np.bincount(groups, mentions["has_cue"]) > 0,
    }
    counts = pd.DataFrame({name: np.bincount(item, each) for name, each in by_reviewer.items()})
    counts["business"], counts["dish"] = split_keys(keys)
    is_common = counts["mentioned_by"].to_numpy() >= MIN_PRAISED_BY
    return _usual_spellings(mentions.assign(item=items)[is_common[items]]).join(counts)


def _usual_spellings(mentions: pd.DataFrame) -> pd.DataFrame:
    """The `WORD_COLUMNS` of each `item`."""
    votes = mentions.assign(votes=np.where(mentions["is_bare_plural"], PLURAL_PREFERENCE, 1))
    totals = votes.groupby(["item", *WORD_COLUMNS], as_index=False, sort=False)["votes"].sum()
    return totals.loc[totals.groupby("item")["votes"].idxmax()].set_index("item")[WORD_COLUMNS]


def spell_dishes(counts: pd.DataFrame, tokens: Tokens) -> pa.Table:
    """Replace the token ids by their `phrase`."""
    ids = counts[WORD_COLUMNS].to_numpy()
    inverse, distinct = pd.factorize(ids[ids > 0])
    words = pa.array(tokens.words(distinct), pa.string()).take(inverse)
    phrases = pa.ListArray.from_arrays(np.r_[0, np.cumsum((ids > 0).sum(axis=1))], words)
    table = pa.Table.from_pandas(counts.drop(columns=WORD_COLUMNS), preserve_index=False)
    return table.append_column("phrase", pc.binary_join(phrases, " "))
