"""The tokeniser, which turns UTF-8 text into token ids straight from Arrow's buffers.

A word is a run of letters and digits, with any apostrophes inside it, in lower case and without
accents. Its id is a hash of that spelling. Any other visible character, and a line break, is a
token of its own, whose id is its code point.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.core.arrays import Arrays, frozen
from yelp_pipeline.core.kernels import kernel

FIRST_WORD = 0x110000
"""Ids from here on are words, and those below are single characters."""

SPACE, LETTER, SYMBOL, APOSTROPHE, IGNORED = range(5)
# Scripts from here on put no spaces between words, so each character is a token, as an emoji is.
FIRST_UNSPACED = 0x2E80
VARIATION_SELECTORS, BYTE_ORDER_MARK, IDEOGRAPHIC_SPACE = slice(0xFE00, 0xFE10), 0xFEFF, 0x3000
FNV_OFFSET, FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
RECENT_WORDS = 1 << 20


class Scan(NamedTuple):
    ids: np.ndarray
    offsets: np.ndarray
    spellings: pa.Table
    """The `id` and `word` of every word in the texts. A word may appear more than once."""


def scan(texts: pa.Array) -> Scan:
    """Tokenise an array of strings. A null has no tokens."""
    texts = texts.cast(pa.large_string()).fill_null("")
    _, bounds, content = texts.buffers()
    text_offsets = np.frombuffer(bounds, np.int64, len(texts) + 1, texts.offset * 8).copy()
    data = frozen(np.frombuffer(content, np.uint8))
    # Only the pages that get written take memory.
    capacity = text_offsets[-1] - text_offsets[0] + len(texts)
    ids, word_ids, letters = (np.empty(capacity, np.uint32) for _ in range(3))
    offsets, recent = np.zeros(len(texts) + 1, np.int64), np.zeros(RECENT_WORDS, np.uint32)
    out = ids, offsets, word_ids, letters
    words, length = _scan((data, text_offsets), alphabet(), recent, out)
    spelled = pc.split_pattern([letters[:length].tobytes().decode("utf-32-le")], " ")
    spellings = {"id": word_ids[:words].copy(), "word": spelled.flatten()[:words]}
    return Scan(ids[: offsets[-1]], offsets, pa.table(spellings))


@cache
def alphabet() -> tuple[np.ndarray, np.ndarray]:
    """Each code point's kind, and its lower-case form without accents."""
    kinds, folded = np.full(FIRST_WORD, SYMBOL, np.uint8), np.arange(FIRST_WORD, dtype=np.uint32)
    for point in range(FIRST_UNSPACED):
        kinds[point], folded[point] = _classify(chr(point))
    kinds[VARIATION_SELECTORS] = kinds[BYTE_ORDER_MARK] = IGNORED
    kinds[IDEOGRAPHIC_SPACE] = SPACE
    return kinds, folded


def _classify(character: str) -> tuple[int, int]:
    category = unicodedata.category(character)
    if character in "'\u2018\u2019`\u00b4":
        return APOSTROPHE, ord("'")
    if character.isalnum():
        return LETTER, ord(unicodedata.normalize("NFD", character.lower())[0])
    if category in ("Mn", "Me", "Cf"):
        return IGNORED, 0
    if category[0] in "ZC" and character != "\n":
        return SPACE, 0
    return SYMBOL, ord('"' if character in "\u201c\u201d" else character)


@kernel(nogil=True)
def _scan(texts: Arrays, alphabet: Arrays, recent: np.ndarray, out: Arrays) -> tuple[int, int]:
    """Fill `ids` and `offsets`. Words not in the cache `recent` go to `word_ids` and `letters`."""
    (data, text_offsets), (kinds, folded), (ids, offsets, word_ids, letters) = texts, alphabet, out
    count = words = kept = 0
    for text in range(len(text_offsets) - 1):
        position, stop = text_offsets[text], text_offsets[text + 1]
        state, end, after_apostrophe = FNV_OFFSET, kept, False
        while position <= stop:  # The step past the end counts as a space, to close a last word.
            point = np.int64(data[np.uint64(position)]) if position < stop else 32
            position += 1
            if point >= 0x80:
                more = 1 if point < 0xE0 else 2 if point < 0xF0 else 3
                point &= 0x3F >> more
                for _ in range(more):
                    point = point << 6 | data[position] & 0x3F
                    position += 1
            kind, plain = kinds[np.uint64(point)], folded[np.uint64(point)]
            if kind == LETTER:
                if after_apostrophe:
                    state, letters[end] = (state ^ np.uint64(39)) * FNV_PRIME, 39
                    end, after_apostrophe = end + 1, False
                state, letters[np.uint64(end)] = (state ^ plain) * FNV_PRIME, plain
                end += 1
            elif kind == APOSTROPHE:
                after_apostrophe = end > kept
            elif kind != IGNORED:
                if end > kept:
                    word = state * HASH_MULTIPLIER >> np.uint64(32)
                    word += np.uint64(FIRST_WORD if word < FIRST_WORD else 0)
                    ids[np.uint64(count)] = word
                    count += 1
                    if recent[word & np.uint64(RECENT_WORDS - 1)] != word:
                        recent[word & np.uint64(RECENT_WORDS - 1)] = word_ids[words] = word
                        letters[end] = 32
                        words, kept = words + 1, end + 1
                    state, end, after_apostrophe = FNV_OFFSET, kept, False
                if kind == SYMBOL:
                    ids[np.uint64(count)] = plain
                    count += 1
        offsets[text + 1] = count
    return words, kept
