"""Offers around a restaurant that a user picks (the paper's section 6.1), from a saved model."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.recommend.recommenders.quality_hybrid.model import QualityHybrid


def recommend_like_picked(model_folder: Path, user: int, business: int) -> pa.Table:
    """Rows like a shard's. Their predicted stars are the paper's own estimate."""
    model = RecommenderModel.load(model_folder)
    hybrid = model.recommender
    if not isinstance(hybrid, QualityHybrid):
        raise PipelineError(
            f"Only quality_hybrid starts from a picked restaurant, and this is {hybrid.name}.",
            "Use `yelp-pipeline similar restaurant`, or publish with that recommender.",
        )
    pool = hybrid.recommend_like(
        np.array([user]), np.array([business]), hybrid.estimator.options.pool_size
    )
    return model.builder.arranged(pool.assign(predicted_stars=pool["score"].clip(1, 5)), "personal")
