"""Explanations of the sentiment model in terms of words."""

from collections import defaultdict
from itertools import takewhile

import numpy as np

from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.features import NEGATIONS, UNIGRAM
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, scan
from yelp_pipeline.text.tokens import Tokens, as_arrow, spell

WeightedWords = list[tuple[str, float]]

KEPT_WORDS = 100
SAMPLED_TOKENS = 2_000_000
MIN_OCCURRENCES = 10
TYPICAL_LENGTH = 100
NEGATED_WORDS = 6
CONJUNCTIONS = ("and", "but", "so", "because", "though", "although", "since", "unless")


def strongest_words(
    classifier: SentimentClassifier, documents: Documents, tokens: Tokens
) -> dict[str, WeightedWords]:
    """The common words with the most positive and the most negative unigram weights."""
    ids, counts = np.unique(documents.ids[-SAMPLED_TOKENS:], return_counts=True)
    ids = ids[(counts >= MIN_OCCURRENCES) & (ids >= FIRST_WORD)]
    one_text = Documents(ids, np.array([0, len(ids)]))
    weights = classifier.contributions(one_text)[:, UNIGRAM] * np.sqrt(len(ids) / TYPICAL_LENGTH)

    def strongest(sign: int) -> WeightedWords:
        best = np.argsort(-sign * weights, kind="stable")[:KEPT_WORDS]
        best = best[sign * weights[best] > 0]
        return list(zip(tokens.words(ids[best]), weights[best].tolist(), strict=True))

    return {"positive": strongest(1), "negative": strongest(-1)}


def word_contributions(classifier: SentimentClassifier, text: str) -> WeightedWords:
    """Each token's contribution to the log-odds, under its bigram if context weighs more.

    A negation and the words that it negates count as one phrase, as in "won't be back".
    """
    ids, offsets, spellings = scan(as_arrow([text]))
    words, parts = spell(ids, spellings), classifier.contributions(Documents(ids, offsets))
    totals = parts.sum(axis=1)
    by_context = np.abs(totals - parts[:, UNIGRAM]) > np.abs(parts[:, UNIGRAM])
    weights: defaultdict[str, float] = defaultdict(float)
    negated = negated_phrases(words, ids >= FIRST_WORD)
    for i, word in enumerate(words):
        in_pair = by_context[i] and i > 0 and min(ids[i - 1], ids[i]) >= FIRST_WORD
        weights[negated.get(i, f"{words[i - 1]} {word}" if in_pair else word)] += float(totals[i])
    return sorted((each for each in weights.items() if each[1]), key=lambda each: -abs(each[1]))


def negated_phrases(words: list[str], is_word: np.ndarray) -> dict[int, str]:
    """For each position in a negation's scope, the words from the negation to the scope's end."""
    phrases: dict[int, str] = {}
    for start, word in enumerate(words):
        if word in NEGATIONS.split() and start not in phrases:
            following = range(start, min(start + 1 + NEGATED_WORDS, len(words)))
            scope = list(
                takewhile(lambda i: is_word[i] and words[i] not in CONJUNCTIONS, following)
            )
            phrases |= dict.fromkeys(scope, " ".join(words[i] for i in scope))
    return phrases
