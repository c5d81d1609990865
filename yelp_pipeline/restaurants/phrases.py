"""Reviews as the quality paper reads them: n-grams, with negations kept."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.text.documents import Documents
from yelp_pipeline.text.scanner import FIRST_WORD
from yelp_pipeline.text.tokens import Tokens, tokenize

LONGEST = 3
KEPT_STOP_WORDS = {"no", "nor", "not", "never", "neither", "none", "nothing", "without"}
# Expanded, a contraction is an auxiliary verb and "not", or two stop words.
NEGATIVE_CONTRACTION = (
    r"n't$|^cannot$|^(ca|wo|do|did|does|is|are|was|were|has|have|had|would|could|should)nt$"
)
OTHER_CONTRACTION = r"'(m|re|ve|ll|d)$|^(it|he|she|that|there|here|what|who|let)'s$"


@dataclass
class Phrases:
    """Turns documents of words into documents of their n-grams of up to three."""

    stop_words: np.ndarray
    negative_contractions: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens) -> Self:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        def matching(pattern: str) -> np.ndarray:
            words = tokens.spellings
            return words["id"].filter(pc.match_substring_regex(words["word"], pattern)).to_numpy()

        listed = tokenize(ENGLISH_STOP_WORDS - KEPT_STOP_WORDS | {"did", "does"}).ids
        return cls(np.union1d(listed, matching(OTHER_CONTRACTION)), matching(NEGATIVE_CONTRACTION))

    def __call__(self, documents: Documents) -> Documents:
        negated = _is_among(documents.ids, self.negative_contractions)
        ids = np.where(negated, tokenize(["not"]).ids[0], documents.ids)
        wanted = (ids >= FIRST_WORD) & ~_is_among(ids, self.stop_words)
        return Documents(ids, documents.offsets).keep(wanted).with_ngrams(LONGEST)


def _is_among(ids: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """As `np.isin`, but by hashing, which is several times faster here."""
    return pc.is_in(ids, pa.array(listed)).to_numpy(zero_copy_only=False)
