"""The cosine similarity of a text with every review, over TF-IDF vectors.

The index holds only each word's IDF and each review's norm. A search scans all the tokens once,
which is fast enough and saves each refresh from building an inverted index.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import Arrays, frozen
from yelp_pipeline.core.kernels import kernel
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.learning.cache import ValueCache
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens, tokenize

REVIEWS_PER_CHUNK = 50_000
IDF_SAMPLE_SIZE = 200_000
# Far more than a review can hold. It bounds the look-up table for any text.
MAX_QUERY_WORDS = 2_000


def write_index(inputs: StepInputs, folder: Path, earlier: Path | None = None) -> None:
    """Words keep their weights from an `earlier` index, so that only new reviews need a norm."""
    snapshot, tokens = inputs.snapshot, inputs.tokens
    reviews = inputs.reviews_with_text(None, snapshot.as_of)
    ids = tokens.spellings["id"].to_numpy()
    weights = _earlier_idf(earlier, ids) if earlier else _idf(tokens, reviews, ids)
    # With the frequent words side by side, their counts stay in the processor's cache.
    order = np.argsort(weights, kind="stable")
    ids_by_idf, squares = ids[order], weights[order] ** 2

    def chunk_norms(chunk: np.ndarray) -> np.ndarray:
        counts = tokens.take(chunk).counts(ids_by_idf)
        counts.data *= counts.data
        return np.sqrt(counts @ squares)

    def norms(new: np.ndarray) -> np.ndarray:
        chunks = chunked(reviews[new], REVIEWS_PER_CHUNK)
        return np.concatenate(list(parallel_map(chunk_norms, chunks)))

    cache, known = ValueCache("norms", earlier), np.zeros(snapshot.review_count, np.float32)
    known[reviews] = cache.get(snapshot.column("fingerprint")[reviews], norms)
    cache.save(folder)
    np.savez(folder / "word_weights.npz", ids=ids, weights=weights)
    np.save(folder / "review_lengths.npy", known)


def _idf(tokens: Tokens, reviews: np.ndarray, ids: np.ndarray) -> np.ndarray:
    def document_frequencies(chunk: np.ndarray) -> np.ndarray:
        return np.bincount(tokens.take(chunk).counts(ids).indices, minlength=len(ids))

    sample = reviews[:: len(reviews) // IDF_SAMPLE_SIZE + 1]
    frequencies = sum(parallel_map(document_frequencies, chunked(sample, REVIEWS_PER_CHUNK)))
    return np.log((len(sample) + 2) / (frequencies + 1)).astype(np.float32)


def _earlier_idf(folder: Path, ids: np.ndarray) -> np.ndarray:
    """A word that the earlier index lacks is weighted as its rarest one."""
    with np.load(folder / "word_weights.npz") as index:
        weights = pd.Series(index["weights"], index["ids"])
    return weights.reindex(ids, fill_value=np.max(weights.to_numpy(), initial=1)).to_numpy("f4")


def query_terms(folder: Path, text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids, counts and IDF weights of those of a text's words that are in the index."""
    with np.load(folder / "word_weights.npz") as index:
        ids, weights = index["ids"], index["weights"]
    word_ids, counts = np.unique(tokenize([text]).ids, return_counts=True)
    columns = np.searchsorted(ids, word_ids)
    known = np.searchsorted(ids, word_ids, "right") > columns
    kept = np.flatnonzero(known)[:MAX_QUERY_WORDS]
    return word_ids[kept], counts[kept], weights[columns[kept]]


def cosines(tokens: Tokens, folder: Path, text: str) -> np.ndarray:
    """A cosine for each of the snapshot's reviews; 0 for one out of scope or without text."""
    word_ids, counts, idf = query_terms(folder, text)
    query, norms = counts * idf, np.load(folder / "review_lengths.npy", "r")
    sums = _sum_over_tokens(tokens.segments, word_ids, query / np.linalg.norm(query) * idf)
    return np.divide(sums[tokens.rows], norms, np.zeros_like(norms), where=norms > 0)


def _sum_over_tokens(segments: list[Documents], ids: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each document, the sum of its tokens' values, where only the given ids have one."""
    # Search for a perfect hash of the ids, so that the scan has no branch to mispredict.
    bits, rng = 2 * len(ids).bit_length() + 1, np.random.default_rng(0)
    while True:
        multiplier, shift = rng.integers(1 << 64, dtype=np.uint64), np.uint64(64 - bits)
        slots = ids * multiplier >> shift
        if len(np.unique(slots)) == len(ids):
            break
    keys, table = np.zeros(1 << bits, np.uint32), np.zeros(1 << bits, np.float32)
    keys[slots], table[slots] = ids, values

    def scan(chunk: tuple[Documents, int]) -> np.ndarray:
        documents, start = chunk
        offsets = frozen(documents.offsets[start : start + REVIEWS_PER_CHUNK + 1])
        sums = np.empty(len(offsets) - 1, np.float32)
        _scan((frozen(documents.ids), offsets), (multiplier, shift, keys, table), sums)
        return sums

    chunks = [
        (each, start) for each in segments for start in range(0, len(each), REVIEWS_PER_CHUNK)
    ]
    return np.concatenate(list(parallel_map(scan, chunks)))


@kernel(nogil=True)
def _scan(documents: Arrays, hash_table: tuple, sums: np.ndarray) -> None:
    (tokens, offsets), (multiplier, shift, keys, table) = documents, hash_table
    for row in range(len(sums)):
        total = 0.0
        for token in tokens[offsets[row] : offsets[row + 1]]:
            slot = token * multiplier >> shift
            total += table[slot] * np.float32(keys[slot] == token)
        sums[row] = total
