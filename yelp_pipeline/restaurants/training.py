"""Training the models that describe restaurants."""

from datetime import date
from operator import itemgetter

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.evidence import Evidence
from yelp_pipeline.restaurants import categories
from yelp_pipeline.restaurants.clusters import search_clusters
from yelp_pipeline.restaurants.embedding import Embedding
from yelp_pipeline.restaurants.lda import search_topics
from yelp_pipeline.restaurants.pooling import Pools
from yelp_pipeline.restaurants.profiles import Lexicon, Profiler, place_and_stars
from yelp_pipeline.restaurants.topics import Topics
from yelp_pipeline.restaurants.vocabulary import choose_vocabulary
from yelp_pipeline.settings.restaurants import Restaurants

MOST_RESTAURANTS = 15_000


def train_profiler(evidence: Evidence, until: date) -> Profiler:
    settings, snapshot = evidence.settings.restaurants, evidence.snapshot
    facts = place_and_stars(snapshot, until)
    # Those with stars. They are in order of id, which is arbitrary, so the first are a fair sample.
    sample = np.flatnonzero(np.isfinite(facts[:, -1]))[:MOST_RESTAURANTS]
    if not len(sample):
        raise PipelineError(
            f"No restaurant has a review before {until}, so there is too little data to train on.",
            "Ingest a longer period, or lower training.holdout_days.",
        )
    documents = Pools.before(evidence, until).documents(sample)
    word_ids = choose_vocabulary(documents, evidence.tokens)
    words, counts = np.array(evidence.tokens.words(word_ids), str), documents.counts(word_ids)
    labels = snapshot.restaurants["categories"].iloc[sample]
    names = categories.category_names(labels)
    listed = categories.category_matrix(labels, names)

    embedding = Embedding.fit(counts, listed)
    groups, topic_models = both(
        lambda: _group_categories(settings, counts, words, listed, names),
        lambda: search_topics(counts, settings.topics),
    )
    lexicon = Lexicon(word_ids, words, names, groups)
    topics = max(topic_models, key=Topics.mean_divergence)

    features = np.hstack([facts[sample], topics.shares(counts), lexicon.grouped(listed)])
    clusterings = search_clusters(features, settings.clustering, settings.clusters)
    silhouette, clusters = max(clusterings, key=itemgetter(0))
    metrics = {
        "topics": len(topics),
        "topic_divergence": topics.mean_divergence(),
        "category_groups": lexicon.membership.shape[1],
        "clusters": len(clusters.centres),
        "silhouette": silhouette,
    }
    return Profiler(lexicon, topics, embedding, clusters, metrics)


def _group_categories(
    settings: Restaurants,
    counts: csr_array,
    words: np.ndarray,
    listed: csr_array,
    names: np.ndarray,
) -> np.ndarray:
    with_text = np.diff(counts.indptr) > 0
    if settings.word_vectors:
        vectors = categories.read_vectors(settings.word_vectors)
    elif with_text.any():
        vectors = categories.train_vectors(counts[with_text], words, listed[with_text], names)
    else:
        # Without text, a category is known by the others that its restaurants list.
        vectors = categories.train_vectors(listed, names, listed, names)
    groups = categories.group_categories(names, vectors, settings.category_groups)
    if settings.word_vectors and groups.max() < 0:
        raise PipelineError(
            f"{settings.word_vectors} has a vector for no word of any category.",
            "Set restaurants.word_vectors to vectors of English words, or leave it out.",
        )
    return groups
