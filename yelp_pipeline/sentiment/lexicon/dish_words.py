"""Learning which words name dishes, by lexico-syntactic patterns (Hearst patterns).

cue_rate(word) = phrases that end in the word and have a cue / occurrences of the word

A cue is "ordered the ..." or "... was delicious". A word with a high rate is a dish's head word.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from yelp_pipeline.core.arrays import LOW_MASK, pair_keys, split_keys
from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.learning.arrays import chunked
from yelp_pipeline.sentiment.lexicon.phrases import has_dish_cue, inner_conjunctions, runs
from yelp_pipeline.sentiment.lexicon.roles import Lexicon, Role, seed_lexicon
from yelp_pipeline.text.tokens import Tokens, tokenize

MAX_REVIEWS = 300_000
REVIEWS_PER_CHUNK = 10_000
MIN_CUES, MIN_CUE_RATE = 3, 0.02
# "X and Y" is one dish if it is this frequent, and this share of the rarer word's occurrences.
MIN_COLLOCATIONS, MIN_COLLOCATION_SHARE = 5, 0.05
MIN_STEM_LETTERS = 3
DOUBLED = re.compile(r"'|(.)(?=\1)")
ENDING = re.compile(rf"(?<=.{{{MIN_STEM_LETTERS}}})(ies|ie|es|e|s|y|i)$")


def learn_lexicon(tokens: Tokens, reviews: np.ndarray) -> Lexicon:
    """Add the dishes' head words to the seed lexicon, from evenly spaced reviews."""

    def count(chunk: np.ndarray) -> tuple[Any, ...]:
        tagged = seed_lexicon().tag(tokens.take(chunk))
        ids, is_content_word = tagged.ids, tagged.is_content_word()
        first, last = runs(is_content_word)
        joints = inner_conjunctions(tagged, is_content_word)
        words, counts = pc.value_counts(ids[is_content_word]).flatten()
        is_cued = has_dish_cue(tagged, first, last)
        pairs = pair_keys(ids[joints - 1], ids[joints + 1])
        return pd.Series(counts, words), ids[first[is_cued]], ids[last[is_cued]], pairs

    chunks = chunked(reviews[:: len(reviews) // MAX_REVIEWS + 1], REVIEWS_PER_CHUNK)
    counts, *arrays = zip(*parallel_map(count, chunks), strict=True)
    first_words, last_words, pairs = map(np.concatenate, arrays)
    occurrences = pd.concat(counts).groupby(level=0).sum()

    # First words need stems too, for "farmer's omelet" to meet "farmers omelet".
    ids = np.union1d(first_words, last_words)
    spellings = tokens.words(ids)
    stems = [stem(word) for word in spellings]
    cues = np.bincount(np.searchsorted(ids, last_words), minlength=len(ids))
    table = pd.DataFrame({"stem": stems, "cues": cues, "occurrences": occurrences[ids]}, ids)
    pooled = table.groupby("stem").transform("sum")
    is_head = pooled["cues"] >= np.maximum(MIN_CUES, MIN_CUE_RATE * pooled["occurrences"])
    # A word that is seldom cued itself shares its stem by accident, as "penny" does with "penne".
    is_head &= 2 * table["cues"] >= MIN_CUE_RATE * table["occurrences"]
    is_head &= ~np.array(["'" in word for word in spellings], bool)
    is_plural = np.array([word.endswith("s") for word in spellings], bool)
    words = pd.DataFrame({"roles": is_head * Role.DISH_HEAD + is_plural * Role.PLURAL})
    words["stem"] = _stem_hashes(stems, set(table["stem"][is_head]))
    return seed_lexicon().extended(words, _collocations(pairs, occurrences, last_words))


def stem(word: str) -> str:
    """Drop apostrophes, doubled letters and plural endings: "omelettes" meets "omelet"."""
    return ENDING.sub("", DOUBLED.sub("", word))


def _stem_hashes(stems: list[str], heads: set[str]) -> np.ndarray:
    """A phrase's key is the sum of its words' hashes, so a compound gets the sum of its parts'.

    That makes "meatloaf" and "meat loaf" one dish.
    """
    known = dict(zip(stems, tokenize(stems).ids.tolist(), strict=True))

    def hash_of(word: str) -> int:
        for cut in range(MIN_STEM_LETTERS, len(word) - MIN_STEM_LETTERS + 1):
            if word[cut:] in heads and (left := stem(word[:cut])) in known:
                return known[left] + known[word[cut:]] & LOW_MASK
        return known[word]

    return np.array([hash_of(each) for each in stems], np.uint32)


def _collocations(pairs: np.ndarray, occurrences: pd.Series, cued: np.ndarray) -> np.ndarray:
    pairs, counts = np.unique(pairs, return_counts=True)
    pairs, counts = pairs[counts >= MIN_COLLOCATIONS], counts[counts >= MIN_COLLOCATIONS]
    left, right = (each.astype(np.uint32) for each in split_keys(pairs))
    rarer = np.minimum(occurrences[left].to_numpy(), occurrences[right].to_numpy())
    return pairs[np.isin(left, cued) & (counts >= MIN_COLLOCATION_SHARE * rarer)]
