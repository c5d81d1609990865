"""The sentiment model's features: each token with its context, hashed to slots of a table."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, MIXER
from yelp_pipeline.text.tokens import tokenize

WORD, PAIR, TRIPLE, GAPPED_PAIR, PLACED_WORD = KINDS = range(5)
"""A token's features. A word is placed if it is negated, or else opens or closes the text."""

UNUSED = 0
"""The slot of a feature that a token lacks. Its weight stays zero."""

OPENING_TOKENS, CLOSING_TOKENS = 15, 25
NEGATION_SLOTS = 1024
NEGATIONS = (
    "not no never nothing cannot don't didn't doesn't isn't wasn't aren't weren't won't can't "
    "couldn't wouldn't dont didnt wasnt"
)


class Phrases(NamedTuple):
    slots: np.ndarray
    """A row for each token, and a column for each kind of feature."""
    offsets: np.ndarray


def hash_phrases(documents: Documents, table_size: int) -> Phrases:
    """The slots of the documents' features in a table whose size is a power of two."""
    slots = np.empty((len(documents.ids), len(KINDS)), np.uint32)
    offsets = frozen(documents.offsets)
    shift = np.uint64(65 - table_size.bit_length())
    _hash(frozen(documents.ids), offsets, _negation_table(), shift, slots)
    return Phrases(slots, offsets)


@cache
def _negation_table() -> np.ndarray:
    """A hash table that needs no probing, since no two negations share a slot."""
    table, ids = np.zeros(NEGATION_SLOTS, np.uint32), tokenize([NEGATIONS]).ids
    table[ids % NEGATION_SLOTS] = ids
    return table


@njit(cache=True, nogil=True)
def _hash(
    ids: np.ndarray, offsets: np.ndarray, negations: np.ndarray, shift: np.uint64, slots: np.ndarray
) -> None:
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        last = before_last = np.uint64(1)
        negated = False
        for at in range(start, stop):
            token = ids[at]
            word = token * MIXER
            pair = (last * MIXER ^ word >> np.uint64(17)) * MIXER
            negated &= token >= FIRST_WORD  # Punctuation ends a negation's reach.
            place = 1 if stop - at <= CLOSING_TOKENS else 2 if at - start < OPENING_TOKENS else 0
            place = 3 if negated else place
            slots[at, WORD] = word >> shift
            slots[at, PAIR] = pair >> shift
            slots[at, TRIPLE] = (pair + before_last) * MIXER >> shift
            slots[at, GAPPED_PAIR] = (word + before_last) * MIXER >> shift
            slots[at, PLACED_WORD] = (word - np.uint64(place)) * MIXER >> shift if place else UNUSED
            negated |= negations[token % NEGATION_SLOTS] == token
            before_last, last = last, np.uint64(token)
