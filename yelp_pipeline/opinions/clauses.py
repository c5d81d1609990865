"""The clause and the sentence around a mention."""

import numpy as np

from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.lexicon.roles import Role, TaggedTokens
from yelp_pipeline.text.documents import Documents


def clause_sentiment(
    tokens: TaggedTokens, mentions: np.ndarray, aspects: np.ndarray, classifier: SentimentClassifier
) -> tuple[np.ndarray, np.ndarray]:
    """For each mention's position, the probability that its clause is positive, and its length."""
    is_boundary = tokens.has(Role.SENTENCE_END | Role.CONTRAST)
    is_boundary[_aspect_changes(tokens, mentions, aspects)] = True
    boundaries = np.flatnonzero(is_boundary)
    # The odd documents are the clauses, and the even ones the boundaries between them.
    pieces = Documents(tokens.ids, np.column_stack([boundaries, boundaries + 1]).ravel())
    clauses, inverse = np.unique(np.searchsorted(boundaries, mentions) - 1, return_inverse=True)
    documents = pieces.take(2 * clauses + 1)
    return classifier.predict(documents)[inverse, 0], documents.lengths[inverse]


def locate_sentences(
    tokens: TaggedTokens, mentions: np.ndarray, reviews: np.ndarray
) -> dict[str, np.ndarray]:
    """Describe each mention's sentence, so that it can be found in the raw text and quoted.

    `sentence` counts the sentence-ending characters before it in its review. It is not
    `is_quotable` if it is a question, or may start or end at a decimal point.
    """
    ends = tokens.find(Role.SENTENCE_END)
    after = np.searchsorted(ends, mentions)
    start, stop = ends[after - 1], ends[after]
    follows_stop = np.minimum(stop + 1, len(tokens.ids) - 1)
    may_be_cut = tokens.has(Role.NUMBER, start + 1) | tokens.has(Role.NUMBER, follows_stop)
    return {
        "sentence": after - 1 - np.searchsorted(ends, tokens.review_starts)[reviews],
        "sentence_length": stop - start - 1,
        "is_quotable": ~may_be_cut & (tokens.ids[stop] != ord("?")),
    }


def _aspect_changes(tokens: TaggedTokens, mentions: np.ndarray, aspects: np.ndarray) -> np.ndarray:
    """The last comma or "and" between mentions of two aspects, as in "great food, rude staff".

    An "and" straight after the first mention is no boundary: "the food and service were great".
    """
    order = np.argsort(mentions, kind="stable")
    in_one_review = np.diff(tokens.review_of(mentions[order])) == 0
    changes = np.flatnonzero(np.diff(aspects[order]) * in_one_review)
    left, right = mentions[order[changes]], mentions[order[changes + 1]]
    separators = np.append(0, tokens.find(Role.COMMA | Role.CONJUNCTION))
    cuts = separators[np.searchsorted(separators, right) - 1]
    return cuts[cuts > left + tokens.has(Role.CONJUNCTION, cuts)]
