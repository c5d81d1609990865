"""Fitting the restaurant profiler."""

from datetime import date
from operator import itemgetter

import numpy as np
from gensim.parsing.preprocessing import STOPWORDS as ENGLISH_STOP_WORDS
from scipy.sparse import csr_array

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.parallel import both
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.restaurants import categories
from yelp_pipeline.restaurants.clusters import search_clusters
from yelp_pipeline.restaurants.lda import search_topics
from yelp_pipeline.restaurants.lsa import LsaModel
from yelp_pipeline.restaurants.pooling import PooledReviews
from yelp_pipeline.restaurants.profiles import RestaurantProfiler, Vocabulary, location_and_stars
from yelp_pipeline.restaurants.topics import TopicModel
from yelp_pipeline.settings.restaurants import Restaurants
from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

MAX_RESTAURANTS = 15_000
MAX_WORDS = 4_000
MIN_RESTAURANTS = 3
# These words would top every topic, because all reviews use them, or are fragments of links.
STOP_WORDS = ENGLISH_STOP_WORDS | frozenset(
    """restaurant restaurants place places food good great like time times order ordered service
    got went came come going know think want way thing things little nice pretty try tried eat
    love best better definitely said people sure lot bit right day menu
    http https www com biz yelp""".split()  # noqa: SIM905
)


def fit_profiler(inputs: StepInputs, until: date) -> RestaurantProfiler:
    """Fit the topic, category-group, cluster and LSA models on the reviews before `until`."""
    settings, snapshot = inputs.settings.restaurants, inputs.snapshot
    numeric = location_and_stars(snapshot, until)
    # Restaurants are in order of a random id, so the first reviewed ones are an unbiased sample.
    sample = np.flatnonzero(np.isfinite(numeric[:, -1]))[:MAX_RESTAURANTS]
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
    multi_hot = categories.category_matrix(labels, names)

    lsa = LsaModel.fit(counts, multi_hot)
    groups, topic_models = both(
        lambda: _group_categories(settings, counts, words, multi_hot, names),
        lambda: search_topics(counts, settings.topics),
    )
    vocabulary = Vocabulary(word_ids, words, names, groups)
    topics = max(topic_models, key=TopicModel.mean_divergence)

    features = np.hstack([numeric[sample], topics.transform(counts), vocabulary.grouped(multi_hot)])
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
    multi_hot: csr_array,
    names: np.ndarray,
) -> np.ndarray:
    with_text = np.diff(counts.indptr) > 0
    if settings.word_vectors:
        vectors = categories.read_vectors(settings.word_vectors)
    elif with_text.any():
        vectors = categories.train_vectors(counts[with_text], words, multi_hot[with_text], names)
    else:
        # Without text, a category's context is the other categories of its restaurants.
        vectors = categories.train_vectors(multi_hot, names, multi_hot, names)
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
    words = tokens.words(common)
    kept = [len(word) > 2 and word.isalpha() and word not in STOP_WORDS for word in words]
    ids = common[np.array(kept, bool)]
    frequencies = np.bincount(documents.counts(ids).indices, minlength=len(ids))
    return np.sort(ids[frequencies >= MIN_RESTAURANTS][:MAX_WORDS])
