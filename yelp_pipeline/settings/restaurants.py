"""How restaurants are described and grouped."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from yelp_pipeline.settings.section import Section

Clustering = Literal["kmeans", "hierarchical", "gaussian_mixture"]


class Restaurants(Section):
    topics: Annotated[int, Field(ge=2, le=100)] | Literal["auto"] = 12
    """The number of LDA topics, or "auto" for the one whose topics differ most by KL divergence."""
    category_groups: PositiveInt = 60
    """How many groups to merge the categories into; never more than half as many as categories."""
    word_vectors: Path | None = None
    """A word2vec file for grouping categories (text, or binary if named `.bin` or `.bin.gz`).
    By default the vectors are trained on the reviews."""
    clustering: Clustering = "kmeans"
    """How restaurants are clustered."""
    clusters: PositiveInt | Literal["auto"] = 100
    """The number of clusters, or "auto" for the best silhouette; at most a third of restaurants."""
