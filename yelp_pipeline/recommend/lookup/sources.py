"""The two sources of a look-up's personal rows: the recommender itself, or what it stored."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from yelp_pipeline.core import sql
from yelp_pipeline.core.errors import MissingRecommender
from yelp_pipeline.core.geo import to_space
from yelp_pipeline.rating.features import Predictor
from yelp_pipeline.rating.model import RatingModel
from yelp_pipeline.recommend.lists.builder import ListBuilder
from yelp_pipeline.recommend.lookup.published import ReleaseFiles, connect
from yelp_pipeline.recommend.lookup.query import BadQuery
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.recommend.recommenders.on_request import VISITOR, RanksOnRequest, RequestContext

ROW = np.dtype(
    [
        ("business", np.int32),
        ("score", np.float32),
        ("predicted_stars", np.float32),
        ("source", "S8"),
        ("like_business", np.int32),
        ("like_stars", np.int8),
    ]
)
# Rows in order, and a function that completes the few that are listed.
Ranking = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
STORED = """
    SELECT business, score, predicted_stars, source::VARCHAR AS source,
        coalesce(like_business, -1) AS like_business, coalesce(like_stars, 0) AS like_stars
    FROM {rows} WHERE user = {user} ORDER BY rank"""


def as_rows(business: np.ndarray, **columns: Any) -> np.ndarray:
    rows = np.zeros(len(business), ROW)
    for name, values in ({"business": business, "like_business": -1} | columns).items():
        rows[name] = values
    return rows


class ScoredRows:
    """It scores every restaurant that passes, with the models that made the published lists."""

    def __init__(self, recommender: RanksOnRequest, stars: Predictor) -> None:
        self._recommender, self._stars = recommender, stars
        self.visited_positions = recommender.visited_positions

    def rank(self, context: RequestContext, businesses: np.ndarray) -> Ranking:
        scorer = self._recommender.scorer(context)
        scores = scorer.scores(businesses)
        stars = self._stars(np.array([context.user]), businesses)

        def cite(rows: np.ndarray) -> np.ndarray:
            rows["like_business"], rows["like_stars"] = scorer.similar_likes(rows["business"])
            return rows

        order = np.argsort(-scores, kind="stable")
        columns = {"score": scores[order], "predicted_stars": stars[order], "source": "personal"}
        return as_rows(businesses[order], **columns), cite


class StoredRows:
    """The user's list and its spares, for a recommender that cannot rank on request."""

    def __init__(self, release: ReleaseFiles, builder: ListBuilder | None) -> None:
        self._release, self._builder = release, builder

    def rank(self, context: RequestContext, businesses: np.ndarray) -> Ranking:
        if context.user == VISITOR and not len(context.likes):
            return np.empty(0, ROW), np.asarray
        with connect(self._release) as connection:
            if len(context.likes):
                connection.register("picked", self._around_picked(context))
            table = "picked" if len(context.likes) else "candidates"
            query = STORED.format(rows=table, user=context.user)
            rows = as_rows(**connection.sql(query).fetchnumpy())
        return rows[np.isin(rows["business"], businesses)], np.asarray

    def visited_positions(self, user: int) -> np.ndarray:
        reviews, tips, businesses = (
            sql.parquet(self._release.lookup("snapshot") / f"{name}.parquet")
            for name in ("reviews", "tips", "businesses")
        )
        query = f"""SELECT latitude, longitude
            FROM (SELECT business, date FROM {reviews} WHERE user = {user}
                UNION ALL SELECT business, date FROM {tips} WHERE user = {user})
            JOIN {businesses} USING (business) WHERE latitude + longitude IS NOT NULL
            ORDER BY date DESC, business DESC"""
        with sql.connect() as connection:
            return to_space(*connection.sql(query).fetchnumpy().values())

    def _around_picked(self, context: RequestContext) -> pa.Table:
        """The quality paper's section 6.1. The predicted stars are the hybrid's own estimate."""
        builder, is_one = self._builder, context.user != VISITOR and len(context.likes) == 1
        if not (builder and builder.recommender.name == "quality_hybrid" and is_one):
            raise BadQuery(
                "This release's recommender cannot rank from these likes.",
                "The ranker takes any, and quality_hybrid takes one from a known user.",
            )
        hybrid: Any = builder.recommender
        depth = hybrid.estimator.options.pool_size
        pool = hybrid.recommend_like(np.array([context.user]), context.likes, depth)
        return builder.to_table(pool.assign(predicted_stars=pool["score"].clip(1, 5)), "personal")


def open_source(release: ReleaseFiles) -> ScoredRows | StoredRows:
    try:
        builder = RecommenderModel.load(release.model_folder("recommender")).builder
    except MissingRecommender:
        return StoredRows(release, None)
    if isinstance(builder.recommender, RanksOnRequest):
        rating = RatingModel.load(release.model_folder("rating"))
        # The recommender's copy of the features is the same, and is in memory anyway.
        features = (builder.recommender.star_predictor or rating).features
        return ScoredRows(builder.recommender, features.predictor(rating.fitted.weights))
    return StoredRows(release, builder)
