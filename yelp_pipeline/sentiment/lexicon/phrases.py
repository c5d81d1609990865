"""Noun phrase chunking without a tagger: a phrase is a run of words between stop words."""

import numpy as np

from yelp_pipeline.sentiment.lexicon.roles import Role, TaggedTokens


def runs(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last position of each run of true values. Both ends must be false."""
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    return edges[::2] + 1, edges[1::2]


def has_dish_cue(tokens: TaggedTokens, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Whether each phrase follows the likes of "ordered the", or precedes "was delicious"."""
    ordered = tokens.has(Role.ORDERING_VERB, first - 2) & tokens.has(Role.DETERMINER, first - 1)
    second_next = np.minimum(last + 2, len(tokens.ids) - 1)
    return ordered | tokens.has(Role.COPULA, last + 1) & tokens.has(Role.TASTE, second_next)


def inner_conjunctions(tokens: TaggedTokens, is_content_word: np.ndarray) -> np.ndarray:
    """The positions of the conjunctions that stand between two content words."""
    found = tokens.find(Role.CONJUNCTION)
    return found[is_content_word[found - 1] & is_content_word[found + 1]]
