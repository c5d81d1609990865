"""What is known on one day. Training and publishing both get their features from this alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yelp_pipeline.recommend.arrays import load_arrays, save_arrays
from yelp_pipeline.recommend.ranker import graph, nearness, tastes, traits
from yelp_pipeline.recommend.ranker.records import Records
from yelp_pipeline.recommend.ranker.vectors import centred, runs, stable_order, unit
from yelp_pipeline.recommend.ranker.visits import Visits

MOST_FRIENDS = 8


@dataclass(frozen=True)
class Places:
    metro: np.ndarray
    position: np.ndarray
    crowding: np.ndarray
    """Like the two above, for every business. The rest is for restaurants, which are the first."""
    settled: np.ndarray
    """Positions without NaN."""
    popularity: np.ndarray
    age: np.ndarray
    """Days since the first review."""
    is_offered: np.ndarray
    chain: np.ndarray
    content: np.ndarray
    """Unit vectors of text and categories, by which a reason may call two restaurants similar."""
    traits: np.ndarray
    """Traits by restaurants, each relative to its metro."""
    trait_names: np.ndarray

    def catalogue(self, metro: int) -> np.ndarray:
        return np.flatnonzero(self.is_offered & (self.metro[: len(self.is_offered)] == metro))


@dataclass(frozen=True)
class Friends:
    """A run for each user, of the friends who were active last."""

    starts: np.ndarray
    friend: np.ndarray


@dataclass(frozen=True)
class Facts:
    visits: Visits
    places: Places
    friends: Friends
    links: dict[str, graph.Links]
    tastes: dict[str, tastes.Taste]

    def save(self, folder: Path) -> None:
        for name in ("visits", "places", "friends"):
            save_arrays(getattr(self, name), folder / name)
        for kind in ("links", "tastes"):
            (folder / kind).mkdir()
            for name, part in getattr(self, kind).items():
                save_arrays(part, folder / kind / name)

    @classmethod
    def load(cls, folder: Path) -> "Facts":
        return cls(
            load_arrays(Visits, folder / "visits"),
            load_arrays(Places, folder / "places"),
            load_arrays(Friends, folder / "friends"),
            {each.name: load_arrays(graph.Links, each) for each in folder.glob("links/*")},
            {each.name: load_arrays(tastes.Taste, each) for each in folder.glob("tastes/*")},
        )


def gather_facts(records: Records, day: int) -> Facts:
    """From the part of the log that precedes the day."""
    count, metro = len(records.chain), records.metro[: len(records.chain)]
    visits = Visits.by_user(records.log.between(-np.inf, day), day, records.friends.shape[0])
    reviews = visits.where((visits.business < count) & (visits.stars > 0))
    popularity = traits.popularity_of(reviews, count)
    # Only someone who has been to two restaurants says anything about how they relate.
    regulars = np.flatnonzero(reviews.counts > 1)
    shared = reviews.of(regulars)
    by_name = {
        "text": tastes.text_taste(records, day, regulars, shared, popularity),
        "categories": tastes.plain_taste(records.categories, metro, popularity),
        "attributes": tastes.plain_taste(records.attributes, metro, popularity),
    }

    crowding = nearness.crowding(records.position, records.metro, popularity)
    age = traits.age_of(reviews, count)
    described = traits.describe(records, reviews, popularity, age)
    for name in ("quarter", "district"):
        column = list(nearness.RADII).index(name)
        described[f"place/busy_{name}"] = np.log(crowding[:count, column] + 0.01)
    places = Places(
        metro=records.metro,
        position=records.position,
        crowding=crowding,
        settled=nearness.settle(records.position[:count], metro, popularity),
        popularity=popularity,
        age=age,
        is_offered=records.is_open & (popularity > 0),
        chain=records.chain,
        content=unit(np.hstack([by_name["text"].visited, records.categories])),
        traits=centred(np.column_stack([*described.values()]), metro, popularity).T.copy(),
        trait_names=np.array([*described]),
    )
    links = {"shared_visitors": graph.co_visits(shared, count)}
    return Facts(visits, places, _active_friends(records, visits), links, by_name)


def _active_friends(records: Records, visits: Visits) -> Friends:
    active = np.flatnonzero(visits.counts)
    active = active[stable_order(visits.age[visits.starts[active]].view(np.int32))]
    by_activity = records.friends[:, active].sorted_indices()
    starts, places = runs(by_activity.indptr, np.arange(len(visits)), MOST_FRIENDS)
    return Friends(starts, active[by_activity.indices[places]].astype(np.int32))
