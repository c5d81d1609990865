"""The word lists in words.toml, and random names and ids."""

import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
SECTORS = WORDS["restaurants"] + WORDS["others"]
CUISINES = len(WORDS["restaurants"])
"""A sector is a kind of business, such as a cuisine. Those numbered below this are restaurants."""

# The letters are few, so that chance spells nothing offensive.
SYLLABLES = pa.array([start + vowel for start in "bdfhlmnrtv" for vowel in "aeiou"])
ENDINGS = pa.array(["", "n", "l", "r", "s", "th", "m", "ra"])
ID_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
ID_LENGTH = 22


def random_words(rng: np.random.Generator, count: int) -> pa.Array:
    """Words that can be pronounced and mean nothing, in lower case."""
    parts = SYLLABLES, SYLLABLES, SYLLABLES, ENDINGS
    drawn = (part.take(rng.integers(len(part), size=count)) for part in parts)
    return pc.binary_join_element_wise(*drawn, "")


def random_names(rng: np.random.Generator, count: int) -> pa.Array:
    return pc.ascii_capitalize(random_words(rng, count))


def random_ids(rng: np.random.Generator, count: int) -> pa.Array:
    letters = pa.py_buffer(rng.bytes(count * ID_LENGTH).translate(ID_ALPHABET * 4))
    ids = pa.Array.from_buffers(pa.binary(ID_LENGTH), count, [None, letters])
    return ids.cast(pa.string())
