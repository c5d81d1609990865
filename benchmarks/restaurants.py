"""Topics beside gensim's LDA, Pearson neighbours beside Surprise, and review search's accuracy."""

import re
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Bench, Row, timed
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.text.documents import Documents

TOPICS, TOP_WORDS, NEIGHBOURS = 12, 10, 20

SEARCH_RESULTS = 5

Words = list[list[str]]
Search = Callable[[str], tuple[np.ndarray, Documents]]


def speed(bench: Bench) -> Iterator[Row]:
    yield topics_row(bench.phoenix_home)
    yield pearson_row(bench.phoenix_home)


def accuracy(bench: Bench) -> Iterator[Row]:
    yield from search_rows(bench.phoenix_home, "test")


def search_rows(home: Path, split: str) -> Iterator[Row]:
    """Whether review search keeps a query's polarity and topic, beside the plain cosine."""
    from yelp_pipeline.restaurants.review_index import cosines
    from yelp_pipeline.restaurants.review_search import similar_reviews
    from yelp_pipeline.sentiment.model import SentimentModel
    from yelp_pipeline.text.tokens import tokenize

    inputs = open_inputs(home)
    sentiment = SentimentModel.load(inputs.model_folder("sentiment")).fitted

    def ours(text: str) -> tuple[np.ndarray, Documents]:
        found = pd.DataFrame(similar_reviews(inputs, sentiment, text, SEARCH_RESULTS))
        return found["stars"].to_numpy(), tokenize(found["text"])

    def plain(text: str) -> tuple[np.ndarray, Documents]:
        scores = cosines(inputs.tokens, inputs.folders["similarities"], text)
        best = np.argsort(-scores, kind="stable")[:SEARCH_RESULTS]
        return inputs.snapshot.reviews["stars"].to_numpy()[best], inputs.tokens.take(best)

    def measure(search: Search, queries: list[str]) -> tuple[np.ndarray, float]:
        """Each query's share of results with 1 to 3 stars, and the share of all on topic."""
        low, on_topic = [], []
        for query in queries:
            stars, documents = search(re.sub(r"[][]", "", query))
            topic = tokenize(re.findall(r"\[(.*)\]", query)).ids
            low.append(np.mean(stars < LIKED_STARS))
            on_topic.append(documents.counts(topic).sign().mean())
        return np.array(low), float(np.mean(on_topic))

    path = Path(__file__).with_name("review_queries.toml")
    for kind, queries in tomllib.loads(path.read_text())[split].items():
        cells, shares = [], []
        for low, on_topic in measure(ours, queries), measure(plain, queries):
            shares.append(np.mean(low < 0.5 if kind == "praise" else low > 0.5))
            stars = "4 or 5" if kind == "praise" else "1 to 3"
            cells.append(f"{shares[-1]:.0%} get mostly {stars} stars; {on_topic:.0%} on topic")
        target, met = ("", None) if kind == "neutral" else ("90%", bool(shares[0] >= 0.9))
        work = f"Review search on Phoenix, {kind} ({len(queries)} model-written queries)"
        yield Row(work, cells[0], f"Plain cosine: {cells[1]}", target, met)


def topics_row(home: Path) -> Row:
    ours, peer = timed(our_topics, home), timed(gensim_topics, home)
    our_score, peer_score = timed(coherences, home, ours.result, peer.result).result
    ratio = peer.seconds / ours.seconds
    return Row(
        "Topics for all Phoenix restaurants",
        f"{ours}, NPMI coherence {our_score:.3f} ({ratio:.0f} times faster)",
        f"gensim LDA on every review: {peer}, NPMI coherence {peer_score:.3f}",
        "10 times faster, equal coherence",
        ratio >= 10 and our_score >= peer_score,
    )


def pearson_row(home: Path) -> Row:
    ours, peer = timed(our_pearson, home), timed(surprise_pearson, home)
    ratio = peer.seconds / ours.seconds
    return Row(
        "Pearson item similarities on Phoenix",
        f"{ours} ({ratio:.0f} times faster)",
        f"Surprise: {peer}",
        "10 times faster",
        ratio >= 10,
    )


def our_topics(home: Path) -> tuple[float, Words]:
    """From tokens to every restaurant's topics, choosing the vocabulary on the way."""
    from yelp_pipeline.restaurants.lda import search_topics
    from yelp_pipeline.restaurants.pooling import PooledReviews
    from yelp_pipeline.restaurants.training import choose_vocabulary

    inputs = open_inputs(home)
    start, snapshot = time.perf_counter(), inputs.snapshot
    pools = PooledReviews.before(inputs, snapshot.as_of)
    documents = pools.documents(np.arange(snapshot.restaurant_count))
    vocabulary = choose_vocabulary(documents, inputs.tokens)
    counts = documents.counts(vocabulary)
    [topics] = search_topics(counts, TOPICS)
    topics.transform(counts)
    seconds = time.perf_counter() - start
    best = np.argsort(-topics.topic_word)[:, :TOP_WORDS]
    return seconds, [inputs.tokens.words(vocabulary[row]) for row in best]


def gensim_topics(home: Path) -> tuple[float, Words]:
    """The paper's recipe. It is given our vocabulary, and its bags of words, untimed."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    from yelp_pipeline.restaurants.pooling import PooledReviews
    from yelp_pipeline.restaurants.training import choose_vocabulary

    inputs = open_inputs(home)
    snapshot, tokens, reviews = inputs.snapshot, inputs.tokens, with_text(inputs)
    pooled = PooledReviews.before(inputs, snapshot.as_of).documents(
        np.arange(snapshot.restaurant_count)
    )
    vocabulary = choose_vocabulary(pooled, tokens)
    corpus = list(Sparse2Corpus(tokens.take(reviews).counts(vocabulary).T))
    words, start = dict(enumerate(tokens.words(vocabulary))), time.perf_counter()
    model = LdaModel(corpus, TOPICS, words, passes=2, eval_every=None, random_state=0)
    gamma, _ = model.inference(corpus)
    owners = snapshot.reviews["business"].to_numpy()[reviews]
    pd.DataFrame(gamma / gamma.sum(axis=1, keepdims=True)).groupby(owners).mean()
    seconds = time.perf_counter() - start
    return seconds, [[word for word, _ in model.show_topic(at, TOP_WORDS)] for at in range(TOPICS)]


def coherences(home: Path, *models: Words) -> tuple[float, list[float]]:
    """The mean NPMI of the pairs of each topic's top words, by the reviews that hold both."""
    from yelp_pipeline.text.tokens import tokenize

    inputs = open_inputs(home)
    documents = inputs.tokens.take(with_text(inputs))

    def npmi(words: list[str]) -> float:
        held = documents.counts(tokenize(words).ids).sign()
        joint = (held.T @ held).toarray().astype(float) / len(documents) + 1e-12
        scores = np.log(joint / np.outer(joint.diagonal(), joint.diagonal())) / -np.log(joint)
        return scores[np.triu_indices(len(words), 1)].mean()

    return 0, [float(np.mean([npmi(topic) for topic in model])) for model in models]


def our_pearson(home: Path) -> tuple[float, None]:
    from yelp_pipeline.restaurants.pearson import pearson_neighbours

    users, businesses, stars = (column.to_numpy() for _, column in ratings(home).items())
    count = businesses.max() + 1
    pearson_neighbours(users[:9], businesses[:9], stars[:9], count, 1)  # Loads the compiled code.
    start = time.perf_counter()
    pearson_neighbours(users, businesses, stars, count, NEIGHBOURS)
    return time.perf_counter() - start, None


def surprise_pearson(home: Path) -> tuple[float, None]:
    """Only its similarity matrix is timed, without loading the ratings or picking neighbours."""
    from surprise import Dataset, KNNBasic, Reader

    rows = Dataset.load_from_df(ratings(home), Reader()).build_full_trainset()
    model = KNNBasic(sim_options={"name": "pearson", "user_based": False}, verbose=False)
    start = time.perf_counter()
    model.fit(rows)
    return time.perf_counter() - start, None


def open_inputs(home: Path) -> StepInputs:
    settings = Settings(home=home)
    settings.apply_limits()
    return Release.live(settings.paths).inputs(settings)


def with_text(inputs: StepInputs) -> np.ndarray:
    return np.flatnonzero(inputs.snapshot.reviews["in_scope"] & inputs.tokens.has_text)


def ratings(home: Path) -> pd.DataFrame:
    return open_inputs(home).snapshot.reviews.query("in_scope")[["user", "business", "stars"]]
