"""What each restaurant's reviews say. A restaurant is read again only when its reviews change."""

from pathlib import Path

import numpy as np
import pandas as pd

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.cache import row_hashes
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.opinions.aspects import sum_aspects
from yelp_pipeline.opinions.dishes import count_dishes
from yelp_pipeline.opinions.mentions import find_mentions, name_prefixes
from yelp_pipeline.opinions.quotes import best_quotes
from yelp_pipeline.sentiment.lexicon.dish_words import learn_lexicon
from yelp_pipeline.sentiment.model import SentimentModel
from yelp_pipeline.text.tokens import tokenize

REVIEWS_PER_CHUNK = 10_000
SUMMARIES = "dish_counts", "aspect_sums", "quotes"


def summarise(
    inputs: StepInputs, reviews: pd.DataFrame, folder: Path, earlier: Path | None
) -> list[pd.DataFrame]:
    """The `SUMMARIES` of the reviews, which are sorted by restaurant.

    They are also written to `folder`, where a hash of a restaurant's name and reviews stands for
    its number. `earlier` is such a folder that the same sentiment model filled.
    """
    fitted = SentimentModel.load(inputs.model_folder("sentiment")).fitted
    lexicon = fitted.lexicon or learn_lexicon(inputs.tokens, reviews["review"].to_numpy())
    names = name_prefixes(tokenize(inputs.snapshot.restaurants["name"]), tokenize(["the"]).ids[0])
    keys = _restaurant_keys(inputs, reviews, names)

    def read(chunk: pd.DataFrame) -> list[pd.DataFrame]:
        documents, business = inputs.tokens.take(chunk["review"].to_numpy()), chunk["business"]
        dishes, aspects = find_mentions(documents, names[business], lexicon, fitted.classifier)
        return [
            count_dishes(dishes, chunk),
            sum_aspects(aspects, chunk),
            best_quotes(aspects, chunk),
        ]

    known = [_load(earlier, name, keys) for name in SUMMARIES] if earlier and fitted.lexicon else []
    # Every restaurant that was read has aspect sums.
    unread = reviews[~reviews["business"].isin(known[1]["business"])] if known else reviews
    parts = [*parallel_map(read, _whole_restaurants(unread)), *filter(None, [known])]
    tables = [pd.concat(each, ignore_index=True) for each in zip(*parts, strict=True)]
    # In one order, sums over restaurants round the same whichever of them were read again.
    tables = [table.sort_values("business", kind="stable") for table in tables]
    for name, table in zip(SUMMARIES, tables, strict=True):
        stored = table.assign(business=keys[table["business"]].to_numpy())
        stored.to_parquet(folder / f"{name}.parquet", index=False)
    return tables


def _restaurant_keys(inputs: StepInputs, reviews: pd.DataFrame, names: np.ndarray) -> pd.Series:
    """A hash of everything that a restaurant's summaries depend on, by its number."""
    businesses, starts = np.unique(reviews["business"], return_index=True)
    fingerprints = inputs.snapshot.column("fingerprint")[reviews["review"]]
    sums = np.add.reduceat(row_hashes(fingerprints, [reviews["weight"].to_numpy()]), starts)
    return pd.Series(sums ^ names[businesses].astype(np.uint32).view(np.uint64)[:, 0], businesses)


def _load(folder: Path, name: str, keys: pd.Series) -> pd.DataFrame:
    table = pd.read_parquet(folder / f"{name}.parquet")
    found = pd.Index(keys).get_indexer(table["business"])
    return table[found >= 0].assign(business=keys.index[found[found >= 0]])


def _whole_restaurants(reviews: pd.DataFrame) -> list[pd.DataFrame]:
    """One or more chunks that split no restaurant, so that each can be summarised alone."""
    business = reviews["business"].to_numpy()
    cuts = np.unique(np.searchsorted(business, business[REVIEWS_PER_CHUNK::REVIEWS_PER_CHUNK]))
    return [reviews.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(reviews)], strict=True)]
