"""The role of each word in a review, as bit flags that can be tested for all tokens at once."""

import tomllib
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from yelp_pipeline.core.arrays import pair_keys
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD
from yelp_pipeline.text.tokens import tokenize

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
ASPECTS = list(WORDS["aspects"])
SENTENCE_ENDS = ".!?\n"


class Role(IntEnum):
    """`words.toml` lists and explains the words of the first eight roles."""

    ORDERING_VERB = 1 << 0
    DETERMINER = 1 << 1
    COPULA = 1 << 2
    TASTE = 1 << 3
    CONJUNCTION = 1 << 4
    CONTRAST = 1 << 5
    STOP_WORD = 1 << 6
    GENERIC = 1 << 7
    NUMBER = 1 << 8
    SENTENCE_END = 1 << 9
    COMMA = 1 << 10
    ASPECT_SEED = 1 << 11
    DISH_HEAD = 1 << 12
    """The last word of a dish's name, such as "tacos" in "fish tacos". These are learned."""
    PLURAL = 1 << 13


@dataclass(frozen=True)
class TaggedTokens:
    """The tokens of some reviews, end to end.

    Two full stops stand before and after each review, so no pattern reaches into another one.
    """

    ids: np.ndarray
    review_starts: np.ndarray
    """The position of the full stop before each review."""
    entries: np.ndarray
    """Each token's position in the lexicon."""
    roles: np.ndarray

    def has(self, roles: int, positions: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each token, or each at these positions, has any of the roles."""
        return self.roles[positions] & int(roles) != 0

    def find(self, roles: int) -> np.ndarray:
        return np.flatnonzero(self.has(roles))

    def is_content_word(self) -> np.ndarray:
        """Which tokens may be part of a dish's name."""
        return (self.ids >= FIRST_WORD) & ~self.has(Role.STOP_WORD)

    def review_of(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.review_starts, positions) - 1


@dataclass(frozen=True)
class Lexicon:
    """The arrays by word have one more entry than `ids`, which stands for every other token."""

    ids: np.ndarray
    roles: np.ndarray
    aspects: np.ndarray
    """The position in `ASPECTS` of the aspect that a seed word stands for."""
    stems: np.ndarray
    """A hash that the spellings of a word share, or 0 where the word is its own stem."""
    collocations: np.ndarray
    """The `pair_keys` of words that a conjunction joins into one dish, as in "fish and chips"."""

    def tag(self, reviews: Documents) -> TaggedTokens:
        # Without its hyphen, "stir-fry" is "stir fry".
        reviews = reviews.keep(reviews.ids != ord("-"))
        ids = np.insert(reviews.ids, reviews.offsets.repeat(2), ord("."))
        entries = pc.index_in(ids, pc.cast(self.ids, "uint32")).fill_null(len(self.ids)).to_numpy()
        starts = reviews.offsets + 2 * np.arange(len(reviews) + 1) + 1
        return TaggedTokens(ids, starts, entries, self.roles.take(entries))

    def extended(self, words: pd.DataFrame, collocations: np.ndarray) -> "Lexicon":
        """Add learned words, which are indexed by id and have `roles` and a `stem`."""
        ids = np.union1d(self.ids, words.index)
        old, new = np.searchsorted(ids, self.ids), np.searchsorted(ids, words.index)
        lexicon = _blank(ids, collocations)
        lexicon.roles[old], lexicon.aspects[old] = self.roles[:-1], self.aspects[:-1]
        lexicon.roles[new] |= words["roles"].to_numpy(np.uint16)
        lexicon.stems[new] = words["stem"]
        return lexicon


@cache
def seed_lexicon() -> Lexicon:
    """The words of `words.toml`, punctuation and numbers. It knows no dish."""
    texts = {Role[name.upper()]: words for name, words in WORDS["roles"].items()}
    texts[Role.NUMBER] = " ".join(f"{number} {number:02}" for number in range(100))
    texts[Role.ASPECT_SEED] = " ".join(WORDS["aspects"].values())
    texts[Role.COMMA] = ","
    words = {role: _ids(text) for role, text in texts.items()}
    words[Role.SENTENCE_END] = tokenize([SENTENCE_ENDS]).ids
    lexicon = _blank(np.unique(np.concatenate(list(words.values()))), np.empty(0, np.int64))
    for role, ids in words.items():
        flags = role if role == Role.GENERIC else role | Role.STOP_WORD
        lexicon.roles[np.searchsorted(lexicon.ids, ids)] |= np.uint16(flags)
    for aspect, text in enumerate(WORDS["aspects"].values()):
        lexicon.aspects[np.searchsorted(lexicon.ids, _ids(text))] = aspect
    return lexicon


@cache
def idioms() -> np.ndarray:
    """The `pair_keys` of the word pairs in which a seed word means something else."""
    return pair_keys(*tokenize(WORDS["idioms"]["pairs"]).ids.reshape(-1, 2).T)


def _ids(words: str) -> np.ndarray:
    return tokenize(words.split()).ids


def _blank(ids: np.ndarray, collocations: np.ndarray) -> Lexicon:
    roles, aspects, stems = (np.zeros(len(ids) + 1, each) for each in ("u2", "i1", "u4"))
    return Lexicon(ids, roles, aspects, stems, collocations)
