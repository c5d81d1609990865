"""A list around a restaurant that a user picks (the paper's section 6.1), from a saved model."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.recommend.recommenders.quality_hybrid.model import QualityHybrid


def recommend_like_picked(model_folder: Path, user: int, business: int) -> pa.Table:
    """Rows in the schema of a shard. Their predicted stars are the hybrid's own estimate."""
    builder = RecommenderModel.load(model_folder).builder
    hybrid = builder.recommender
    if not isinstance(hybrid, QualityHybrid):
        raise PipelineError(
            f"Only quality_hybrid starts from a picked restaurant, and this is {hybrid.name}.",
            "Use `yelp-pipeline similar restaurant`, or publish with that recommender.",
        )
    depth = hybrid.estimator.options.pool_size
    pool = hybrid.recommend_like(np.array([user]), np.array([business]), depth)
    return builder.to_table(pool.assign(predicted_stars=pool["score"].clip(1, 5)), "personal")
