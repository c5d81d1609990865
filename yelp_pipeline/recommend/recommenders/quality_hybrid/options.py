"""The choices that the paper compares."""

from dataclasses import dataclass

from yelp_pipeline.settings.lists import Opinion, QualityUse


@dataclass(frozen=True)
class HybridOptions:
    pool_size: int = 60
    opinion: Opinion = "sentiment"
    """With "none" only the rating matrix is used."""
    quality_use: QualityUse = "filter"
    min_quality: float = 0.01
    """The filter drops the reviews below this."""
    neighbours: int = 50
    restaurant_offsets: bool = True
    """Add each restaurant's offset from its cluster. Without it, a cluster's members all tie."""
    epochs: int = 10
