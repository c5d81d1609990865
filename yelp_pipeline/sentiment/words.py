"""The words behind the sentiment model's answers."""

from collections import defaultdict

import numpy as np

from yelp_pipeline.sentiment.phrases import WORD
from yelp_pipeline.sentiment.reader import Reader
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD, scan
from yelp_pipeline.text.tokens import Tokens, as_arrow, spell

Weighted = list[tuple[str, float]]

KEPT_WORDS = 100
SAMPLED_TOKENS = 2_000_000
LEAST_OCCURRENCES = 10
TYPICAL_LENGTH = 100


def telling_words(reader: Reader, documents: Documents, tokens: Tokens) -> dict[str, Weighted]:
    """The common words that alone move the log-odds of a typical text most, each way."""
    ids, counts = np.unique(documents.ids[-SAMPLED_TOKENS:], return_counts=True)
    ids = ids[(counts >= LEAST_OCCURRENCES) & (ids >= FIRST_WORD)]
    one_text = Documents(ids, np.array([0, len(ids)]))
    weights = reader.contributions(one_text)[:, WORD] * np.sqrt(len(ids) / TYPICAL_LENGTH)

    def strongest(sign: int) -> Weighted:
        best = np.argsort(-sign * weights, kind="stable")[:KEPT_WORDS]
        best = best[sign * weights[best] > 0]
        return list(zip(tokens.words(ids[best]), weights[best].tolist(), strict=True))

    return {"positive": strongest(1), "negative": strongest(-1)}


def deciding_words(reader: Reader, text: str) -> Weighted:
    """Each token's share of the log-odds, named by its pair where context outweighs the word."""
    ids, offsets, spellings = scan(as_arrow([text]))
    words, parts = spell(ids, spellings), reader.contributions(Documents(ids, offsets))
    totals = parts.sum(axis=1)
    by_context = np.abs(totals - parts[:, WORD]) > np.abs(parts[:, WORD])
    weights: defaultdict[str, float] = defaultdict(float)
    for at, word in enumerate(words):
        in_pair = by_context[at] and at > 0 and min(ids[at - 1], ids[at]) >= FIRST_WORD
        weights[f"{words[at - 1]} {word}" if in_pair else word] += float(totals[at])
    return sorted((each for each in weights.items() if each[1]), key=lambda each: -abs(each[1]))
