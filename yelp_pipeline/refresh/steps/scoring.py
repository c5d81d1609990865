"""The steps that apply the served models to the snapshot."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from yelp_pipeline.refresh.steps import StepContext
from yelp_pipeline.registry.models import model_class

if TYPE_CHECKING:
    from yelp_pipeline.recommend.model import RecommenderModel


def tokenize(context: StepContext) -> None:
    from yelp_pipeline.text.segments import tokenize_snapshot

    tokenize_snapshot(context.inputs.snapshot, context.folder, context.earlier("tokens"))


def score_reviews(context: StepContext) -> None:
    import pandas as pd

    from yelp_pipeline.learning.cache import ValueCache

    def score(name: str) -> pd.DataFrame:
        cache = ValueCache(name, context.earlier("review_scores", name))
        model: Any = model_class(name).load(context.inputs.model_folder(name))
        scores = model.fitted.score(context.inputs, cache)
        cache.save(context.folder)
        return scores

    scores = pd.concat([score("sentiment"), score("quality")], axis=1)
    scores.to_parquet(context.folder / "scores.parquet", index=False, use_dictionary=False)


def mine_opinions(context: StepContext) -> None:
    from yelp_pipeline.opinions.tables import write_opinions

    write_opinions(context.inputs, context.folder, context.earlier("opinions", "sentiment"))


def describe_restaurants(context: StepContext) -> None:
    from yelp_pipeline.restaurants.tables import write_restaurants

    write_restaurants(context.inputs, served_recommender(context).fitted.profiler, context.folder)


def find_similar(context: StepContext) -> None:
    from yelp_pipeline.restaurants.tables import write_similarities

    # The weights of the words in review search are renewed along with the sentiment model.
    earlier = context.earlier("similarities", "sentiment")
    profiler = served_recommender(context).fitted.profiler
    write_similarities(context.inputs, profiler, context.folder, earlier)


def rank_popular(context: StepContext) -> None:
    served_recommender(context).builder.state.write_tables(context.folder)


def find_unchanged(context: StepContext) -> None:
    from yelp_pipeline.recommend import carried

    days = context.plan.settings.lists.carry_days
    carried.find_unchanged(context.inputs.snapshot, earlier_lists(context), days, context.folder)


def make_lists(context: StepContext) -> None:
    from yelp_pipeline.rating.model import RatingModel
    from yelp_pipeline.recommend.carried import CarriedLists
    from yelp_pipeline.recommend.shards import write_candidates

    rating = RatingModel.load(context.inputs.model_folder("rating"))
    model = served_recommender(context)
    carry = CarriedLists.load(context.inputs.folders["carry"], earlier_lists(context))
    dismissals, shards = context.inputs.snapshot.column("dismissals", "users"), context.plan.shards
    write_candidates(model, rating, context.shard, shards, context.folder, carry, dismissals)


def earlier_lists(context: StepContext) -> Path | None:
    """The previous release's `lookup`, if its lists have today's models and rules."""
    plan, live = context.plan, context.plan.previous_release()
    if not live or not context.earlier("carry", "rating", "recommender"):
        return None
    # Lists that an undone batch has shaped must not outlive it.
    has_its_data = set(live.manifest.batch_ids) <= {batch["id"] for batch in plan.batches}
    has_its_rules = live.manifest.inputs.settings == plan.inputs.settings
    return live.folder / "lookup" if has_its_data and has_its_rules else None


def served_recommender(context: StepContext) -> "RecommenderModel":
    from yelp_pipeline.recommend.model import RecommenderModel

    return RecommenderModel.load(context.inputs.model_folder("recommender"))
