"""Category matrices, and category groups by K-means on Word2Vec vectors of the names."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.vectors import normalize_rows
from yelp_pipeline.restaurants.clusters import kmeans

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

SENTENCES_PER_CATEGORY = 250
WORDS_PER_SENTENCE = 6
# Published files list the most frequent words first, and the largest takes 3.6 GB in full.
MAX_FILE_WORDS = 500_000


def category_names(categories: pd.Series) -> np.ndarray:
    """The sorted names in a column of lists."""
    return np.unique(categories.explode().dropna().to_numpy(str))


def category_matrix(categories: pd.Series, names: np.ndarray) -> csr_array:
    """A row for each list, with a 1 for each of the names that it holds."""
    labels = categories.reset_index(drop=True).explode()
    columns = pd.Index(names).get_indexer(labels)
    rows, columns = labels.index.to_numpy()[columns >= 0], columns[columns >= 0]
    held = csr_array((np.ones(len(rows), bool), (rows, columns)), (len(categories), len(names)))
    return held.astype(np.float32)


def train_vectors(
    counts: csr_array, words: np.ndarray, category_rows: csr_array, names: np.ndarray
) -> "KeyedVectors":
    """Word2Vec on words drawn from restaurants' reviews, with a category's name in each sentence.

    Reviews seldom contain "Gastropubs" or "Cambodian". Inserting each name among words from the
    reviews of such places gives it a vector even from a small sample.
    """
    from gensim.models import Word2Vec

    rng, by_category = np.random.default_rng(0), category_rows.tocsc()
    # The square root gives rare categories enough sentences.
    shares = np.sqrt(np.diff(by_category.indptr))
    sentence_count = SENTENCES_PER_CATEGORY * len(names)
    categories = rng.choice(len(names), sentence_count, p=shares / shares.sum())
    restaurants = _sample_columns(csr_array(by_category.T), categories, rng)
    word_ids = _sample_columns(counts, restaurants.repeat(WORDS_PER_SENTENCE), rng)
    sentences = words.astype(object)[word_ids].reshape(sentence_count, -1)
    sentences = np.insert(sentences, WORDS_PER_SENTENCE // 2, names[categories], axis=1).tolist()
    # More than one worker would make the result differ from run to run.
    return Word2Vec(sentences, vector_size=32, min_count=1, alpha=0.1, epochs=2, workers=1).wv


def _sample_columns(weights: csr_array, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample one column for each of the rows, with probability proportional to its weight."""
    running = np.concatenate([[0], np.cumsum(weights.data, dtype=np.int64)])
    drawn = rng.integers(running[weights.indptr[rows]], running[weights.indptr[rows + 1]])
    return weights.indices[np.searchsorted(running, drawn, "right") - 1]


def read_vectors(path: Path) -> "KeyedVectors":
    from gensim.models import KeyedVectors

    try:
        binary = path.name.removesuffix(".gz").endswith(".bin")
        return KeyedVectors.load_word2vec_format(
            path.expanduser().absolute(), binary=binary, limit=MAX_FILE_WORDS
        )
    except (OSError, ValueError, EOFError) as error:
        raise PipelineError(
            f"Cannot read the word vectors in {path}: {error}.",
            "Set restaurants.word_vectors to a file in word2vec's format, or leave it out.",
        ) from error


def group_categories(names: np.ndarray, vectors: "KeyedVectors", count: int) -> np.ndarray:
    """A group for each name, by K-means, numbered from 0. A name without a vector gets -1."""
    keys = [_keys(name, vectors) for name in names.tolist()]
    known, groups = np.flatnonzero([len(each) for each in keys]), np.full(len(names), -1)
    if len(known):
        points = np.stack([vectors.get_mean_vector(keys[i]) for i in known])
        points = normalize_rows(points - points.mean(axis=0))
        labels = kmeans(points, max(1, min(count, len(known) // 2)))
        groups[known] = np.unique(labels, return_inverse=True)[1]
    return groups


def _keys(name: str, vectors: "KeyedVectors") -> list[str]:
    """The whole name if it has a vector, or else its words that have one, lower-cased or not."""
    if name in vectors:
        return [name]
    spellings = ((word.lower(), word) for word in re.findall(r"\w+", name))
    found = (next((each for each in pair if each in vectors), None) for pair in spellings)
    return [key for key in found if key]
