"""Aspect-based sentiment analysis of single reviews: what each mentions, and how favourably.

A mention's sentiment is the sentiment model's probability for the clause around it. Given the
lexicon and the model, a review's mentions do not depend on any other review.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from yelp_pipeline.core.arrays import pair_keys
from yelp_pipeline.opinions.clauses import clause_sentiment, locate_sentences
from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.lexicon.phrases import has_dish_cue, inner_conjunctions, runs
from yelp_pipeline.sentiment.lexicon.roles import ASPECTS, Lexicon, Role, TaggedTokens, idioms
from yelp_pipeline.text.documents import Documents

MAX_DISH_WORDS = 4
WORD_COLUMNS = [f"word_{position}" for position in range(MAX_DISH_WORDS)]
FOOD = ASPECTS.index("food")


class Mentions(NamedTuple):
    """Both tables have `row`, the position of the review among those given, and `sentiment`."""

    dishes: pd.DataFrame
    """`dish` is a hash that all spellings share, and `WORD_COLUMNS` are token ids padded with 0."""
    aspects: pd.DataFrame
    """`aspect` is a position in `ASPECTS`. `locate_sentences` describes the other columns."""


def find_mentions(
    reviews: Documents, names: np.ndarray, lexicon: Lexicon, classifier: SentimentClassifier
) -> Mentions:
    """`names` is `name_prefixes` of each review's restaurant, whose name is no dish."""
    tokens = lexicon.tag(reviews)
    first, last = _dish_phrases(tokens, lexicon)
    name = names[tokens.review_of(first)]
    continues_name = np.where(name[:, 1] > 0, tokens.ids[first + 1] == name[:, 1], first == last)
    is_dish = ~((tokens.ids[first] == name[:, 0]) & continues_name)
    first, last = first[is_dish], last[is_dish]

    seeds = _aspect_seeds(tokens)
    positions = np.concatenate([last, seeds])
    aspects = np.concatenate([np.full(len(last), FOOD), lexicon.aspects[tokens.entries[seeds]]])
    sentiment, clause_lengths = clause_sentiment(tokens, positions, aspects, classifier)
    rows = tokens.review_of(positions)
    every = {
        "row": rows,
        "aspect": aspects,
        "sentiment": sentiment,
        "clause_length": clause_lengths,
        # "The service was ..." and "... is so slow" make better quotes than passing mentions.
        "is_statement": sum(tokens.has(Role.COPULA, positions + step) for step in (-2, -1, 1)) > 0,
    }
    dishes = {
        "row": rows[: len(last)],
        "sentiment": sentiment[: len(last)],
        "is_bare_plural": (first == last) & tokens.has(Role.PLURAL, last),
        "has_cue": has_dish_cue(tokens, first, last),
    }
    return Mentions(
        pd.DataFrame(dishes | _spellings(tokens, lexicon, first, last)),
        pd.DataFrame(every | locate_sentences(tokens, positions, rows)),
    )


def name_prefixes(names: Documents, article: int) -> np.ndarray:
    """The ids of the first two words of each name, without `article`, and padded with 0."""
    names = names.keep(names.ids != article).only_words()
    positions = names.offsets[:-1, None] + np.arange(2)
    return np.append(names.ids, 0)[np.where(positions < names.offsets[1:, None], positions, -1)]


def _dish_phrases(tokens: TaggedTokens, lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
    """The first and last positions of each run of content words that ends in a head word."""
    inside, is_head = tokens.is_content_word(), tokens.has(Role.DISH_HEAD)
    joints = inner_conjunctions(tokens, inside)
    pairs = pair_keys(tokens.ids[joints - 1], tokens.ids[joints + 1])
    joints = joints[np.isin(pairs, lexicon.collocations)]
    inside[joints] = True
    is_head[joints + 1] |= is_head[joints - 1]

    first, last = runs(inside)
    first, last = first[is_head[last]], last[is_head[last]]
    is_generic = (first == last) & tokens.has(Role.GENERIC, last)
    kept = ~is_generic & (last - first < MAX_DISH_WORDS)
    return first[kept], last[kept]


def _spellings(
    tokens: TaggedTokens, lexicon: Lexicon, first: np.ndarray, last: np.ndarray
) -> dict[str, np.ndarray]:
    # Position 0 is a full stop, which pads the shorter phrases.
    positions = first + np.arange(MAX_DISH_WORDS)[:, None]
    positions[positions > last] = 0
    words, stems = tokens.ids[positions] * (positions > 0), lexicon.stems[tokens.entries[positions]]
    stems = np.where(stems > 0, stems, words) * ~tokens.has(Role.CONJUNCTION, positions)
    return {
        "dish": stems.sum(axis=0, dtype=np.uint32),
        **dict(zip(WORD_COLUMNS, words, strict=True)),
    }


def _aspect_seeds(tokens: TaggedTokens) -> np.ndarray:
    seeds = tokens.find(Role.ASPECT_SEED)
    for start in -1, 0:
        pairs = pair_keys(tokens.ids[seeds + start], tokens.ids[seeds + start + 1])
        seeds = seeds[~np.isin(pairs, idioms())]
    return seeds
