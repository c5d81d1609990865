"""The words that say what a restaurant is."""

import numpy as np
from gensim.parsing.preprocessing import STOPWORDS

from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.tokens import Tokens

MOST_WORDS = 4_000
LEAST_RESTAURANTS = 3
# Said of every restaurant, so they would head every topic; and the pieces of links.
COMMONPLACE = frozenset(
    """restaurant restaurants place places food good great like time times order ordered service
    got went came come going know think want way thing things little nice pretty try tried eat
    love best better definitely said people sure lot bit right day menu
    http https www com biz yelp""".split()  # noqa: SIM905
)


def choose_vocabulary(documents: Documents, tokens: Tokens) -> np.ndarray:
    """The sorted ids of the commonest telling words."""
    common = documents.commonest(2 * MOST_WORDS)
    telling = common[np.array([_is_telling(word) for word in tokens.words(common)], bool)]
    spread = np.bincount(documents.counts(telling).indices, minlength=len(telling))
    return np.sort(telling[spread >= LEAST_RESTAURANTS][:MOST_WORDS])


def _is_telling(word: str) -> bool:
    return len(word) > 2 and word.isalpha() and word not in STOPWORDS and word not in COMMONPLACE
