"""The sentiment model's features: n-grams, mapped to slots of a table by the hashing trick."""

from functools import cache

import numpy as np

from yelp_pipeline.core.arrays import Arrays, frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, HASH_MULTIPLIER
from yelp_pipeline.text.tokens import tokenize

FEATURES_PER_TOKEN = 5
UNIGRAM, BIGRAM, TRIGRAM, SKIP_BIGRAM, TAGGED_UNIGRAM = range(FEATURES_PER_TOKEN)
"""A token's features. A unigram is tagged if it is negated, or near the text's start or end."""

UNUSED = 0
"""The slot of a feature that a token lacks. Its weight stays zero."""

OPENING_TOKENS, CLOSING_TOKENS = 15, 25
NEGATION_SLOTS = 1024
NEGATIONS = (
    "not no never nothing cannot don't didn't doesn't isn't wasn't aren't weren't won't can't "
    "couldn't wouldn't dont didnt wasnt"
)


def hash_features(documents: Documents, table_size: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of slots for each token, and the documents' offsets. The size is a power of two."""
    slots = np.empty((len(documents.ids), FEATURES_PER_TOKEN), np.uint32)
    ids, offsets = frozen(documents.ids), frozen(documents.offsets)
    _hash((ids, offsets), _negation_table(), np.uint64(65 - table_size.bit_length()), slots)
    return slots, offsets


@cache
def _negation_table() -> np.ndarray:
    """A hash table that needs no probing, since no two negations share a slot."""
    table, ids = np.zeros(NEGATION_SLOTS, np.uint32), tokenize([NEGATIONS]).ids
    table[ids % NEGATION_SLOTS] = ids
    return table


@kernel(nogil=True)
def _hash(documents: Arrays, negations: np.ndarray, shift: np.uint64, slots: np.ndarray) -> None:
    ids, offsets = documents
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        last = before_last = np.uint64(1)
        negated = False
        for i in range(start, stop):
            token = ids[i]
            word = token * HASH_MULTIPLIER
            pair = (last * HASH_MULTIPLIER ^ word >> np.uint64(17)) * HASH_MULTIPLIER
            negated &= token >= FIRST_WORD  # Punctuation ends a negation's scope.
            tag = 1 if stop - i <= CLOSING_TOKENS else 2 if i - start < OPENING_TOKENS else 0
            tag = 3 if negated else tag
            slots[i, UNIGRAM] = word >> shift
            slots[i, BIGRAM] = pair >> shift
            slots[i, TRIGRAM] = (pair + before_last) * HASH_MULTIPLIER >> shift
            slots[i, SKIP_BIGRAM] = (word + before_last) * HASH_MULTIPLIER >> shift
            tagged = (word - np.uint64(tag)) * HASH_MULTIPLIER >> shift
            slots[i, TAGGED_UNIGRAM] = tagged if tag else UNUSED
            negated |= negations[token % NEGATION_SLOTS] == token
            before_last, last = last, np.uint64(token)
