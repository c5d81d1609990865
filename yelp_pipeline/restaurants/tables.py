"""The published tables `restaurants` and `similar_restaurants`."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.learning.top_k import ItemNeighbours
from yelp_pipeline.restaurants.covisitation import also_liked
from yelp_pipeline.restaurants.neighbours import nearest_in_metro
from yelp_pipeline.restaurants.pearson import common_reviewers, pearson_neighbours
from yelp_pipeline.restaurants.profiles import RestaurantProfiler, mean_by_restaurant
from yelp_pipeline.restaurants.review_index import write_index
from yelp_pipeline.snapshot.tables import LIKED_STARS

NEIGHBOURS = 20
TOPIC_WORDS = 5


def write_restaurants(inputs: StepInputs, profiler: RestaurantProfiler, folder: Path) -> None:
    snapshot = inputs.snapshot
    profiles = profiler.describe(inputs, snapshot.as_of)
    topics, stars = profiles.topics, snapshot.reviews["stars"].to_numpy()
    reviews = snapshot.in_scope_between(None, snapshot.as_of)
    sentiment = inputs.review_scores["sentiment"].to_numpy()
    sentiment = mean_by_restaurant(snapshot, reviews, sentiment)
    has_text = np.ptp(topics, axis=1) > 0
    words = pa.array(profiler.topic_words(TOPIC_WORDS), pa.list_(pa.string()))
    summaries = {
        "business": np.arange(snapshot.restaurant_count),
        "cluster": profiles.cluster,
        "topics": pa.FixedSizeListArray.from_arrays(topics.ravel(), topics.shape[1]),
        "topic_words": words.take(pa.array(topics.argmax(axis=1), mask=~has_text)),
        "review_count": np.bincount(snapshot.reviews["business"].to_numpy()[reviews]),
        "stars": mean_by_restaurant(snapshot, reviews, stars),
        "sentiment": pa.array(sentiment, mask=np.isnan(sentiment)),
    }
    connection = snapshot.connect().register("summaries", pa.table(summaries))
    connection.execute(sql.script(__file__, "cluster_names"))
    query = sql.script(__file__, "restaurants")
    sql.write_parquet(connection, query, folder / "restaurants.parquet")


def write_similarities(
    inputs: StepInputs, profiler: RestaurantProfiler, folder: Path, earlier: Path | None = None
) -> None:
    """Write each restaurant's open neighbours of each kind, and the index for review search."""
    both(
        lambda: _write_neighbours(inputs, profiler, folder),
        lambda: write_index(inputs, folder, earlier),
    )


def _write_neighbours(inputs: StepInputs, profiler: RestaurantProfiler, folder: Path) -> None:
    snapshot = inputs.snapshot
    reviews = snapshot.in_scope_between(None, snapshot.as_of)
    users, businesses, stars = (
        snapshot.reviews[name].to_numpy()[reviews] for name in ("user", "business", "stars")
    )
    is_open, metros = (snapshot.restaurants[name].to_numpy() for name in ("is_open", "metro"))
    content = profiler.content(inputs, snapshot.as_of)

    def cosines(restaurants: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        return content[restaurants] @ content[candidates].T

    liked = stars >= LIKED_STARS
    reviewers, likers = (users, businesses), (users[liked], businesses[liked])
    rating = pearson_neighbours(users, businesses, stars, len(metros), NEIGHBOURS, is_open)
    pairs = [
        _as_rows("content", nearest_in_metro(cosines, metros, is_open, NEIGHBOURS), *reviewers),
        _as_rows("rating", rating, *reviewers),
        _as_rows("visitors", also_liked(*likers, metros, NEIGHBOURS, is_open), *likers),
    ]
    connection = snapshot.connect().register("pairs", pa.concat_tables(pairs))
    query = sql.script(__file__, "similar_restaurants")
    sql.write_parquet(connection, query, folder / "similar_restaurants.parquet")


def _as_rows(
    kind: str, found: ItemNeighbours, users: np.ndarray, businesses: np.ndarray
) -> pa.Table:
    common = common_reviewers(users, businesses, found.businesses)
    kept = np.nonzero(found.similarity > 0)
    return pa.table({
        "business": kept[0],
        "kind": pa.repeat(kind, len(kept[0])),
        "rank": kept[1] + 1,
        "neighbour": found.businesses[kept],
        "similarity": np.minimum(found.similarity[kept], 1),
        "common_reviewers": common[kept],
    })  # fmt: skip
