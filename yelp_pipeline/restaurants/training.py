"""Fitting the restaurant profiler."""

from datetime import date
from operator import itemgetter

import numpy as np
from gensim.parsing.preprocessing import STOPWORDS
from scipy.sparse import csr_array

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants import categories
from yelp_pipeline.restaurants.clusters import search_clusters
from yelp_pipeline.restaurants.lda import search_topics
from yelp_pipeline.restaurants.lsa import LsaModel
from yelp_pipeline.restaurants.pooling import PooledReviews
from yelp_pipeline.restaurants.profiles import (
    ProfileVocabulary,
    RestaurantProfiler,
    location_and_stars,
)
from yelp_pipeline.restaurants.topics import TopicModel
from yelp_pipeline.settings.restaurants import Restaurants
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

MAX_RESTAURANTS = 15_000
MAX_WORDS = 4_000
MIN_RESTAURANTS = 3
# These words would top every topic, because all reviews use them, or are fragments of links.
DOMAIN_STOP_WORDS = frozenset(
    """restaurant restaurants place places food good great like time times order ordered service
    got went came come going know think want way thing things little nice pretty try tried eat
    love best better definitely said people sure lot bit right day menu
    http https www com biz yelp""".split()  # noqa: SIM905
)


def fit_profiler(inputs: StepInputs, until: date) -> RestaurantProfiler:
    """Fit the topic, category-group, cluster and LSA models on the reviews before `until`."""
    settings, snapshot = inputs.settings.restaurants, inputs.snapshot
    location_stars = location_and_stars(snapshot, until)
    # Restaurants are in order of a random id, so the first reviewed ones are an unbiased sample.
    sample = np.flatnonzero(np.isfinite(location_stars[:, -1]))[:MAX_RESTAURANTS]
    if not len(sample):
        raise PipelineError(
            f"No restaurant has a review before {until}, so there is too little data to train on.",
            "Ingest a longer period, or lower training.holdout_days.",
        )
    documents = PooledReviews.before(inputs, until).documents(sample)
    word_ids = choose_vocabulary(documents, inputs.tokens)
    words, counts = np.array(inputs.tokens.words(word_ids), str), documents.counts(word_ids)
    labels = snapshot.restaurants["categories"].iloc[sample]
    names = categories.category_names(labels)
    category_rows = categories.category_matrix(labels, names)

    lsa = LsaModel.fit(counts, category_rows)
    groups, topic_models = both(
        lambda: _group_categories(settings, counts, words, category_rows, names),
        lambda: search_topics(counts, settings.topics),
    )
    vocabulary = ProfileVocabulary(word_ids, words, names, groups)
    topics = max(topic_models, key=TopicModel.mean_divergence)

    features = np.hstack(
        [location_stars[sample], topics.transform(counts), vocabulary.grouped(category_rows)]
    )
    clusterings = search_clusters(features, settings.clustering, settings.clusters)
    silhouette, clusters = max(clusterings, key=itemgetter(0))
    metrics = {
        "topics": len(topics),
        "topic_divergence": topics.mean_divergence(),
        "category_groups": vocabulary.membership.shape[1],
        "clusters": len(clusters.centres),
        "silhouette": silhouette,
    }
    return RestaurantProfiler(vocabulary, topics, lsa, clusters, metrics)


def _group_categories(
    settings: Restaurants,
    counts: csr_array,
    words: np.ndarray,
    category_rows: csr_array,
    names: np.ndarray,
) -> np.ndarray:
    with_text = np.diff(counts.indptr) > 0
    if settings.word_vectors:
        vectors = categories.read_vectors(settings.word_vectors)
    elif with_text.any():
        vectors = categories.train_vectors(
            counts[with_text], words, category_rows[with_text], names
        )
    else:
        # Without text, a category's context is the other categories of its restaurants.
        vectors = categories.train_vectors(category_rows, names, category_rows, names)
    groups = categories.group_categories(names, vectors, settings.category_groups)
    if settings.word_vectors and groups.max() < 0:
        raise PipelineError(
            f"{settings.word_vectors} has a vector for no word of any category.",
            "Set restaurants.word_vectors to vectors of English words, or leave it out.",
        )
    return groups


def choose_vocabulary(documents: Documents, tokens: Tokens) -> np.ndarray:
    """The sorted ids of the most frequent words that are not stop words."""
    common = documents.most_common(2 * MAX_WORDS)
    informative = common[np.array([_is_informative(word) for word in tokens.words(common)], bool)]
    frequencies = np.bincount(documents.counts(informative).indices, minlength=len(informative))
    return np.sort(informative[frequencies >= MIN_RESTAURANTS][:MAX_WORDS])


def _is_informative(word: str) -> bool:
    return (
        len(word) > 2 and word.isalpha() and word not in STOPWORDS and word not in DOMAIN_STOP_WORDS
    )
