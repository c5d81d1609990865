"""Saving a recommender's dataclasses of arrays, as a folder each with a file for each field."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part")

# The name on disk of each part, or `part.field`, that has another name in the code.
STORED_NAMES = {
    "covisitation": "links",
    "covisitation.businesses": "neighbours",
    "covisitation.similarity": "strengths",
    "embedding": "taste",
    "embedding.item_vectors": "offered",
    "embedding.user_texts": "written",
    "encoder": "words",
    "encoder.components": "directions",
    "friends.indptr": "starts",
    "options.damping": "shrinkage",
    "options.min_quality": "least_quality",
    "options.stored_neighbours": "reach",
    "ratings.indptr": "starts",
    "reranker": "close",
    "reranker.means": "usual",
    "restaurants": "places",
    "restaurants.density": "crowding",
    "restaurants.feature_names": "trait_names",
    "restaurants.features": "traits",
    "restaurants.imputed_position": "settled",
    "restaurants.is_candidate": "is_offered",
    "retrieval": "broad",
    "retrieval.means": "usual",
    "visits.indptr": "starts",
}


def stored_fields(kind: Any, name: str) -> dict[str, str]:
    """The stored name of each field of a dataclass that is saved as the part `name`."""
    return {each.name: STORED_NAMES.get(f"{name}.{each.name}", each.name) for each in fields(kind)}


def save_part(part: Any, folder: Path, name: str, suffix: str = "") -> None:
    folder /= STORED_NAMES.get(name, name) + suffix
    folder.mkdir()
    for field, stored in stored_fields(part, name).items():
        np.save(folder / f"{stored}.npy", getattr(part, field))


def load_part(kind: type[Part], folder: Path, name: str, suffix: str = "") -> Part:
    folder /= STORED_NAMES.get(name, name) + suffix
    paths = (folder / f"{stored}.npy" for stored in stored_fields(kind, name).values())
    return kind(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))


def options_to_json(options: Any) -> dict[str, Any]:
    return {to: getattr(options, field) for field, to in stored_fields(options, "options").items()}


def options_from_json(kind: type[Part], saved: dict[str, Any]) -> Part:
    return kind(*(saved[stored] for stored in stored_fields(kind, "options").values()))
