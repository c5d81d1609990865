"""The steps that apply the served models to the snapshot.

Each imports what it uses, so that parsing a DAG imports no library and a task only its own.
"""

from typing import TYPE_CHECKING

from yelp_pipeline.steps.work import Work

if TYPE_CHECKING:
    from yelp_pipeline.recommend.model import RecommenderModel


def tokenize(work: Work) -> None:
    from yelp_pipeline.text.tokens import tokenize_snapshot

    tokenize_snapshot(work.inputs.snapshot, work.folder)


def score_reviews(work: Work) -> None:
    import pandas as pd

    from yelp_pipeline.quality.model import QualityModel
    from yelp_pipeline.sentiment.model import SentimentModel

    inputs = work.inputs
    sentiment = SentimentModel.load(inputs.model_folder("sentiment")).fitted.score(inputs)
    quality = QualityModel.load(inputs.model_folder("quality")).fitted.score(inputs)
    scores = pd.concat([sentiment, quality], axis=1)
    scores.to_parquet(work.folder / "scores.parquet", index=False, use_dictionary=False)


def describe(work: Work) -> None:
    from yelp_pipeline.restaurants.tables import write_restaurants

    write_restaurants(work.inputs, served_recommender(work).fitted.profiler, work.folder)


def relate(work: Work) -> None:
    from yelp_pipeline.restaurants.tables import write_similarities

    write_similarities(work.inputs, served_recommender(work).fitted.profiler, work.folder)


def rank_popular(work: Work) -> None:
    served_recommender(work).builder.state.write_tables(work.folder)


def make_lists(work: Work) -> None:
    from yelp_pipeline.rating.model import RatingModel
    from yelp_pipeline.recommend.shards import write_candidates

    rating = RatingModel.load(work.inputs.model_folder("rating"))
    model = served_recommender(work)
    write_candidates(model, rating, work.shard, work.plan.shards, work.folder)


def served_recommender(work: Work) -> "RecommenderModel":
    from yelp_pipeline.recommend.model import RecommenderModel

    return RecommenderModel.load(work.inputs.model_folder("recommender"))
