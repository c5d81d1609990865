"""What each restaurant is like on a given day: its topics, category groups, cluster and content."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.files import read_json, write_json
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.restaurants.categories import category_matrix
from yelp_pipeline.restaurants.clusters import Clusters
from yelp_pipeline.restaurants.embedding import Embedding
from yelp_pipeline.restaurants.pooling import Pools
from yelp_pipeline.restaurants.topics import Topics
from yelp_pipeline.snapshot.tables import Snapshot


@dataclass
class Profiles:
    """Arrays with a row for each of the snapshot's restaurants, also those not yet reviewed."""

    topics: np.ndarray
    """Shares that sum to 1, and are all alike where there is no text."""
    cluster: np.ndarray
    """From 0 to `Profiler.cluster_count` - 1."""
    features: np.ndarray
    """What the clusters are drawn from: position, mean stars, topics and category groups."""


@dataclass
class Lexicon:
    """The columns that the models were trained on."""

    word_ids: np.ndarray
    words: np.ndarray
    categories: np.ndarray
    groups: np.ndarray
    """Each category's group, or -1."""

    @property
    def membership(self) -> np.ndarray:
        """Categories by groups."""
        return np.equal.outer(self.groups, np.arange(self.groups.max(initial=-1) + 1))

    def grouped(self, listed: csr_array) -> np.ndarray:
        """Restaurants by groups, from restaurants by categories."""
        return np.minimum(listed @ self.membership, 1)


@dataclass
class Profiler:
    """The topic, category-group, cluster and content models. They describe any restaurant."""

    lexicon: Lexicon
    topics: Topics
    embedding: Embedding
    clusters: Clusters
    metrics: dict[str, float] = field(default_factory=dict)

    @classmethod
    def train(cls, evidence: Evidence, until: date) -> "Profiler":
        """Learn from the reviews before `until`."""
        from yelp_pipeline.restaurants.training import train_profiler

        return train_profiler(evidence, until)

    @property
    def cluster_count(self) -> int:
        return len(self.clusters.centres)

    def describe(self, evidence: Evidence, day: date) -> Profiles:
        """Every restaurant as the reviews before `day` show it."""
        topics = self._read(evidence, day, lambda counts, _: self.topics.shares(counts))
        groups = self.lexicon.grouped(self._listed(evidence.snapshot))
        features = np.hstack([place_and_stars(evidence.snapshot, day), topics, groups])
        return Profiles(topics, self.clusters.assign(features), features)

    def content(self, evidence: Evidence, day: date) -> np.ndarray:
        """A unit vector for each restaurant, whose products are similarities, or else zero."""
        listed = self._listed(evidence.snapshot)
        return self._read(
            evidence, day, lambda counts, rows: self.embedding.vectors(counts, listed[rows])
        )

    def _listed(self, snapshot: Snapshot) -> csr_array:
        return category_matrix(snapshot.restaurants["categories"], self.lexicon.categories)

    def _read(
        self, evidence: Evidence, day: date, model: Callable[[csr_array, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The model's row for each restaurant, from a block's word counts and numbers."""
        pools, words = Pools.before(evidence, day), self.lexicon.word_ids
        blocks = pools.map(lambda rows: model(pools.documents(rows).counts(words), rows))
        return np.concatenate(list(blocks))

    def topic_words(self, n: int) -> list[list[str]]:
        """Each topic's most probable words."""
        order = np.argsort(-self.topics.strengths, axis=1, kind="stable")
        return self.lexicon.words[order[:, :n]].tolist()

    def category_groups(self) -> list[list[str]]:
        return [self.lexicon.categories[held].tolist() for held in self.lexicon.membership.T]

    def save(self, folder: Path) -> None:
        for name in PARTS:
            np.savez(folder / f"{name}.npz", **vars(getattr(self, name)))
        write_json(folder / "profiler.json", {"metrics": self.metrics})

    @classmethod
    def load(cls, folder: Path) -> Self:
        parts: dict[str, Any] = read_json(folder / "profiler.json")
        for name, part in PARTS.items():
            with np.load(folder / f"{name}.npz") as arrays:
                parts[name] = part(**arrays)
        return cls(**parts)


PARTS = {"lexicon": Lexicon, "topics": Topics, "embedding": Embedding, "clusters": Clusters}


def place_and_stars(snapshot: Snapshot, day: date) -> np.ndarray:
    """Each restaurant's latitude, longitude and mean stars before the day, with NaN for unknown."""
    reviews = snapshot.in_scope_between(None, day)
    stars = mean_by_restaurant(snapshot, reviews, snapshot.reviews["stars"].to_numpy())
    place = snapshot.restaurants[["latitude", "longitude"]].to_numpy(float, na_value=np.nan)
    return np.column_stack([place, stars]).astype(np.float32)


def mean_by_restaurant(snapshot: Snapshot, reviews: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of the known values of some reviews, or NaN. `values` covers every review."""
    reviews, count = reviews[np.isfinite(values[reviews])], snapshot.restaurant_count
    owners = snapshot.reviews["business"].to_numpy()[reviews]
    with np.errstate(invalid="ignore"):
        return np.bincount(owners, values[reviews], count) / np.bincount(owners, minlength=count)
