"""The word lists in words.toml, and invented names and ids."""

import tomllib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
TRADES = WORDS["restaurants"] + WORDS["others"]
CUISINES = len(WORDS["restaurants"])
"""The trades numbered below this are restaurants."""

# The letters are few, so that chance spells nothing offensive.
SYLLABLES = pa.array([start + vowel for start in "bdfhlmnrtv" for vowel in "aeiou"])
ENDINGS = pa.array(["", "n", "l", "r", "s", "th", "m", "ra"])
ID_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
ID_LENGTH = 22


def invented_words(random: np.random.Generator, count: int) -> pa.Array:
    """Words that can be pronounced and mean nothing, in lower case."""
    parts = SYLLABLES, SYLLABLES, SYLLABLES, ENDINGS
    drawn = (part.take(random.integers(len(part), size=count)) for part in parts)
    return pc.binary_join_element_wise(*drawn, "")


def invented_names(random: np.random.Generator, count: int) -> pa.Array:
    return pc.ascii_capitalize(invented_words(random, count))


def invented_ids(random: np.random.Generator, count: int) -> pa.Array:
    letters = pa.py_buffer(random.bytes(count * ID_LENGTH).translate(ID_ALPHABET * 4))
    ids = pa.Array.from_buffers(pa.binary(ID_LENGTH), count, [None, letters])
    return ids.cast(pa.string())
