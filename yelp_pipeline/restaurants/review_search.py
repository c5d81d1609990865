"""Review search: retrieval by TF-IDF cosine, then reranking by sentiment.

similarity = cosine                           for a neutral query
similarity = cosine * agreement * coverage    for praise or a complaint

agreement = min(1, P(the review has the query's polarity) / P(the query has it))
coverage  = the share of the query's words that the review contains, weighted by IDF
"""

from typing import Any

import numpy as np
import pyarrow.parquet as pq

from yelp_pipeline.core import sql
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants.review_index import cosines, query_terms
from yelp_pipeline.sentiment.features import NEGATIONS
from yelp_pipeline.sentiment.model import FittedSentiment
from yelp_pipeline.text.tokens import tokenize

CANDIDATES = 2_000
EXCLUDED = "excluded_reviews.parquet"
MAX_KEYWORDS = 3
COMPLAINT_BELOW, PRAISE_ABOVE = 0.25, 0.75


def similar_reviews(
    inputs: StepInputs, sentiment: FittedSentiment, text: str, k: int
) -> list[dict[str, Any]]:
    """The `k` reviews in scope that are most like the text. Each shares a word with it."""
    index = inputs.folders["similarities"]
    scores = cosines(inputs.tokens, index, text)
    # A release's folder `exclusions` has this file if any review is deleted or forgotten.
    if (folder := inputs.folders.get("exclusions")) and (folder / EXCLUDED).exists():
        scores[pq.ParquetFile(folder / EXCLUDED).read(["review"])["review"].to_numpy()] = 0
    reviews = _best(scores, max(k, CANDIDATES))
    scores = scores[reviews]
    positive = sentiment.classifier.predict(tokenize([text]))[0, 0]
    if len(reviews) and (polarity := query_polarity(sentiment, text, positive)):
        # Scoring the candidates again is quicker than reading every review's stored score.
        documents = inputs.tokens.take(reviews)
        theirs = sentiment.classifier.predict(documents)[:, 0]
        agreement = theirs / positive if polarity > 0 else (1 - theirs) / (1 - positive)
        # Without coverage, a review could win on its polarity while lacking the query's subject.
        word_ids, _, idf = query_terms(index, text)
        coverage = documents.counts(word_ids).sign() @ idf / idf.sum()
        scores = scores * np.minimum(agreement, 1) * coverage
    # Query one review at a time: given a list of numbers, DuckDB would decompress every text.
    query = """
        SELECT review_id, business_id, name, stars, date,
            (SELECT text FROM texts WHERE review = $1) AS text
        FROM reviews JOIN businesses USING (business) WHERE review = $1"""
    connection = inputs.snapshot.connect()
    return [
        sql.records(connection, query, [int(reviews[row])])[0]
        | {"similarity": min(1.0, float(scores[row]))}
        for row in _best(scores, k)
    ]


def query_polarity(sentiment: FittedSentiment, text: str, positive: float) -> int:
    """1 for praise, -1 for a complaint and 0 for neither. `positive` is the model's probability."""
    words = tokenize([text]).only_words().ids
    is_negated = np.isin(words, tokenize([NEGATIONS]).ids).any()
    strongest = tokenize(word for side in sentiment.strongest.values() for word, _ in side).ids
    # The model finds "waitress" negative and "brunch" positive, but a keyword is no opinion.
    if len(words) <= MAX_KEYWORDS and not is_negated and not np.isin(words, strongest).any():
        return 0
    if positive > PRAISE_ABOVE:
        return 1
    # The model learned from whole reviews, and often gives a short negated complaint even odds.
    return -1 if is_negated or positive < COMPLAINT_BELOW else 0


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    """The positions of the `k` highest positive scores, best first. Ties go to the earlier."""
    floor = np.partition(scores, -k)[-k] if k < len(scores) else 0
    best = np.flatnonzero((scores >= floor) & (scores > 0))
    return best[np.argsort(-scores[best], kind="stable")[:k]]
