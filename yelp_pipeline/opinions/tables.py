"""The published tables `restaurant_dishes` and `restaurant_aspects`."""

from pathlib import Path

import numpy as np
import pandas as pd

from yelp_pipeline.core import sql
from yelp_pipeline.core.arrays import cumcount, pair_keys
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.opinions.aspects import score_aspects
from yelp_pipeline.opinions.dishes import MIN_PRAISED_BY, spell_dishes
from yelp_pipeline.opinions.summaries import summarise
from yelp_pipeline.sentiment.lexicon.roles import ASPECTS
from yelp_pipeline.snapshot.tables import LIKED_STARS

# The cap bounds the cost per restaurant, and lets the tables follow a change of menu or staff.
NEWEST_REVIEWS = 100
MAX_DISHES = 5


def write_opinions(inputs: StepInputs, folder: Path, earlier: Path | None = None) -> None:
    """Write both tables into an existing folder. Without text they have no rows.

    `earlier` is such a folder that the same sentiment model filled.
    """
    connection, reviews = inputs.snapshot.connect(), _reviews_to_read(inputs)
    counts, sums, quotes = summarise(inputs, reviews, folder, earlier)

    connection.register("counts", spell_dishes(counts, inputs.tokens))
    query = sql.script(__file__, "restaurant_dishes")
    query = query.format(reviews=len(reviews), min_praised_by=MIN_PRAISED_BY, max_dishes=MAX_DISHES)
    sql.write_parquet(connection, query, folder / "restaurant_dishes.parquet")

    metros = inputs.snapshot.restaurants["metro"].to_numpy()
    connection.register("scores", score_aspects(sums, metros))
    rows = np.searchsorted(reviews["business"], quotes["business"]) + quotes["nth_newest"]
    connection.register("quotes", quotes.assign(review=reviews["review"].to_numpy()[rows]))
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
    table["nth_newest"] = cumcount(business[reviews])
    return table.assign(is_liked=stars[reviews] >= LIKED_STARS)
