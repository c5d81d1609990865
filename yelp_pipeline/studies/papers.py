"""Each paper as a scope and a list of experiments."""

from collections.abc import Callable
from dataclasses import dataclass

from yelp_pipeline.settings.scope import Scope
from yelp_pipeline.snapshot.tables import Snapshot
from yelp_pipeline.studies.data import Experiment
from yelp_pipeline.studies.options import StudyOptions
from yelp_pipeline.studies.presets import Preset, quality_preset, thesis_preset
from yelp_pipeline.studies.quality_paper import classification, lists, profiles, ratings
from yelp_pipeline.studies.quality_paper import exploration as quality_exploration
from yelp_pipeline.studies.thesis import exploration, neighbours, search, sentiment


@dataclass(frozen=True)
class Paper:
    title: str
    preset: Callable[[Snapshot, Scope, StudyOptions], Preset]
    experiments: dict[str, Experiment]


PAPERS = {
    "thesis": Paper(
        "The thesis",
        thesis_preset,
        {
            "The data": exploration.explore,
            "Sentiment on one split": sentiment.on_one_split,
            "Sentiment by cross-validation": sentiment.by_validation,
            "Similar reviews": search.vote,
            "Stars from similar restaurants": neighbours.predict_stars,
            "Lists from similar restaurants": neighbours.make_lists,
        },
    ),
    "quality": Paper(
        "The quality paper",
        quality_preset,
        {
            "The data and the votes": quality_exploration.explore,
            "What sets good reviews apart": quality_exploration.compare_reviews,
            "Review quality by classifier": classification.by_classifier,
            "Review quality by feature set": classification.by_feature_set,
            "Topics": profiles.choose_topics,
            "Category groups and clusters": profiles.choose_clusters,
            "Stars from similar users": ratings.by_clustering,
            "Whether quality helps": ratings.by_use_of_quality,
            "Lists from content pools": lists.by_pool_size,
        },
    ),
}
