"""The cosine between a text and every review in scope, on TF-IDF of all their words.

The index is only a weight for each word and a length for each review. A search reads the tokens
themselves, once, which is quick enough and saves each refresh from building an inverted index.
"""

from pathlib import Path

import numpy as np
from numba import njit

from yelp_pipeline.core.arrays import frozen
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens, tokenize

REVIEWS_AT_ONCE = 50_000
# How rare a word is can be told from this many reviews.
REVIEWS_FOR_RARITY = 200_000
# Far more than a review can hold. It bounds the look-up table for any text.
MOST_QUERY_WORDS = 2_000


def write_index(evidence: Evidence, folder: Path) -> None:
    snapshot, tokens = evidence.snapshot, evidence.tokens
    reviews = snapshot.in_scope_between(None, snapshot.as_of)
    reviews = reviews[tokens.has_text[reviews]]
    ids = tokens.spellings["id"].to_numpy()

    def holders(some: np.ndarray) -> np.ndarray:
        return np.bincount(tokens.take(some).counts(ids).indices, minlength=len(ids))

    def lengths(some: np.ndarray) -> np.ndarray:
        counts = tokens.take(some).counts(by_rarity)
        counts.data *= counts.data
        return np.sqrt(counts @ squares)

    sample = reviews[:: len(reviews) // REVIEWS_FOR_RARITY + 1]
    spread = sum(parallel_map(holders, _batches(sample)))
    weights = np.log((len(sample) + 2) / (spread + 1)).astype(np.float32)
    # With the common words side by side, counting them stays in the processor's cache.
    order = np.argsort(weights, kind="stable")
    by_rarity, squares = ids[order], weights[order] ** 2
    known = np.zeros(snapshot.review_count, np.float32)
    known[reviews] = np.concatenate(list(parallel_map(lengths, _batches(reviews))))
    np.savez(folder / "word_weights.npz", ids=ids, weights=weights)
    np.save(folder / "review_lengths.npy", known)


def cosines(tokens: Tokens, folder: Path, text: str) -> np.ndarray:
    """A cosine for each of the snapshot's reviews; 0 for one out of scope or without text."""
    with np.load(folder / "word_weights.npz") as index:
        ids, weights = index["ids"], index["weights"]
    lengths = np.load(folder / "review_lengths.npy", "r")
    said, times = np.unique(tokenize([text]).ids, return_counts=True)
    columns = np.searchsorted(ids, said)
    known = np.searchsorted(ids, said, "right") > columns
    kept = np.flatnonzero(known)[:MOST_QUERY_WORDS]
    rarity = weights[columns[kept]]
    query = times[kept] * rarity
    sums = _sum_over_tokens(tokens.stored, said[kept], query / np.linalg.norm(query) * rarity)
    return np.divide(sums[tokens.rows], lengths, np.zeros_like(lengths), where=lengths > 0)


def _batches(reviews: np.ndarray) -> list[np.ndarray]:
    return np.split(reviews, range(REVIEWS_AT_ONCE, len(reviews), REVIEWS_AT_ONCE))


def _sum_over_tokens(documents: Documents, ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each document, the sum of its tokens' values, where only the given ids have one."""
    # With a slot of its own for each id, the scan has no branch to mispredict.
    bits, random = 2 * len(ids).bit_length() + 1, np.random.default_rng(0)
    while True:
        multiplier, shift = random.integers(1 << 64, dtype=np.uint64), np.uint64(64 - bits)
        slots = ids * multiplier >> shift
        if len(np.unique(slots)) == len(ids):
            break
    keys, table = np.zeros(1 << bits, np.uint32), np.zeros(1 << bits, np.float32)
    keys[slots], table[slots] = ids, values
    sums, tokens = np.empty(len(documents), np.float32), frozen(documents.ids)

    def scan(start: int) -> None:
        offsets, part = frozen(documents.offsets[start:]), sums[start : start + REVIEWS_AT_ONCE]
        _scan(tokens, offsets, multiplier, shift, keys, table, part)

    list(parallel_map(scan, range(0, len(sums), REVIEWS_AT_ONCE)))
    return sums


@njit(cache=True, nogil=True)
def _scan(
    tokens: np.ndarray,
    offsets: np.ndarray,
    multiplier: np.uint64,
    shift: np.uint64,
    keys: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
) -> None:
    for row in range(len(sums)):
        total = 0.0
        for token in tokens[offsets[row] : offsets[row + 1]]:
            slot = token * multiplier >> shift
            total += table[slot] * np.float32(keys[slot] == token)
        sums[row] = total
