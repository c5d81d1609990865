"""The published tables `restaurant_dishes` and `restaurant_aspects`."""

from pathlib import Path

import numpy as np
import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.core.arrays import cumcount, pair_keys
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.opinions.aspects import score_aspects, sum_aspects
from yelp_pipeline.opinions.dish_words import learn_lexicon
from yelp_pipeline.opinions.dishes import MIN_PRAISED_BY, count_dishes, spell_dishes
from yelp_pipeline.opinions.lexicon import ASPECTS
from yelp_pipeline.opinions.mentions import find_mentions, name_prefixes
from yelp_pipeline.opinions.quotes import best_quotes
from yelp_pipeline.sentiment.model import SentimentModel
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.text.tokens import tokenize

# The cap bounds the cost per restaurant, and lets the tables follow a change of menu or staff.
NEWEST_REVIEWS = 100
MAX_DISHES = 5
REVIEWS_PER_CHUNK = 10_000


def write_opinions(inputs: StepInputs, folder: Path) -> None:
    """Write both tables into an existing folder. Without text they have no rows."""
    snapshot, tokens, reviews = inputs.snapshot, inputs.tokens, _reviews_to_read(inputs)
    connection = snapshot.connect()
    restaurants = connection.sql("SELECT name, metro FROM restaurants").df()
    names = name_prefixes(tokenize(restaurants["name"]), tokenize(["the"]).ids[0])
    lexicon = learn_lexicon(tokens, reviews["review"].to_numpy())
    classifier = SentimentModel.load(inputs.model_folder("sentiment")).fitted.classifier

    def summarise(chunk: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
        documents = tokens.take(chunk["review"].to_numpy())
        dishes, aspects = find_mentions(documents, names[chunk["business"]], lexicon, classifier)
        return count_dishes(dishes, chunk), sum_aspects(aspects, chunk), best_quotes(aspects, chunk)

    summaries = zip(*parallel_map(summarise, _whole_restaurants(reviews)), strict=True)
    counts, sums, quotes = (pd.concat(each, ignore_index=True) for each in summaries)

    connection.register("counts", spell_dishes(counts, tokens))
    query = sql.script(__file__, "restaurant_dishes")
    query = query.format(reviews=len(reviews), min_praised_by=MIN_PRAISED_BY, max_dishes=MAX_DISHES)
    sql.write_parquet(connection, query, folder / "restaurant_dishes.parquet")

    connection.register("scores", score_aspects(sums, restaurants["metro"].to_numpy()))
    connection.register("quotes", quotes)
    query = sql.script(__file__, "restaurant_aspects").format(aspects=ASPECTS)
    sql.write_parquet(connection, query, folder / "restaurant_aspects.parquet")


def _reviews_to_read(inputs: StepInputs) -> pd.DataFrame:
    """Each restaurant's newest texts, one per author, sorted by restaurant."""
    reviews = inputs.reviews_with_text(None, inputs.snapshot.as_of)[::-1]
    columns = "business", "user", "stars"
    business, user, stars = (inputs.snapshot.reviews[name].to_numpy() for name in columns)
    reviews = reviews[np.argsort(business[reviews], kind="stable")]
    reviews = reviews[cumcount(business[reviews]) < NEWEST_REVIEWS]
    reviews = reviews[~pd.Index(pair_keys(business[reviews], user[reviews])).duplicated()]
    # A review counts once, and up to twice by its quality, which is unknown without votes.
    weight = 1 + np.nan_to_num(inputs.review_scores["quality"].to_numpy()[reviews].astype(float))
    table = pd.DataFrame({"review": reviews, "business": business[reviews], "weight": weight})
    return table.assign(is_liked=stars[reviews] >= LIKED_STARS)


def _whole_restaurants(reviews: pd.DataFrame) -> list[pd.DataFrame]:
    """One or more chunks that split no restaurant, so that each can be summarised alone."""
    business = reviews["business"].to_numpy()
    cuts = np.unique(np.searchsorted(business, business[REVIEWS_PER_CHUNK::REVIEWS_PER_CHUNK]))
    return [reviews.iloc[a:b] for a, b in zip([0, *cuts], [*cuts, len(reviews)], strict=True)]
