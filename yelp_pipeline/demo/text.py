"""Review text from sentence templates, which are filled for thousands of reviews at once."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.demo.words import CUISINES, SECTORS, WORDS, random_names, random_words

TONES = "bad", "middling", "good", "plain"
PLAIN_SHARE = 0.45
# The standard deviations, in stars, of a review's tone and of each sentence's around it.
REVIEW_NOISE, SENTENCE_NOISE = 0.6, 0.8
TONE_THRESHOLDS = 2.4, 3.5


class TextGenerator:
    """A pattern is a sequence of slots. Each slot has a pool of phrases for each business sector.

    The fixed text between two placeholders is a slot with one phrase.
    """

    def __init__(self, rng: np.random.Generator, rare_words: int) -> None:
        groups = [
            WORDS["sentences"]["any"][tone] + WORDS["sentences"]["restaurant"][tone] * is_restaurant
            for is_restaurant in (0, 2)
            for tone in TONES
        ]
        patterns = [re.findall(r"{\w+}|[^{]+", f" {each}") for group in groups for each in group]
        self.group_size = np.array([len(group) for group in groups])
        self.group_start = np.cumsum(self.group_size) - self.group_size

        slots = sorted({slot for pattern in patterns for slot in pattern})
        self.pattern_size = np.array([len(pattern) for pattern in patterns])
        self.patterns = np.full((len(patterns), self.pattern_size.max()), -1, np.int16)
        for row, pattern in zip(self.patterns, patterns, strict=True):
            row[: len(pattern)] = [slots.index(slot) for slot in pattern]

        pools = [pool for slot in slots for pool in choices(slot, rng, rare_words)]
        sizes = np.array([len(pool) for pool in pools])
        self.phrases = pa.concat_arrays(pools)
        self.pool_start = (np.cumsum(sizes) - sizes).astype(np.int32)
        self.pool_log_size = np.log(sizes + 0.999, dtype=np.float32)

    def write(
        self,
        rng: np.random.Generator,
        stars: np.ndarray,
        sectors: np.ndarray,
        sentences: np.ndarray,
    ) -> pa.Array:
        """A text for each review, with the given number of sentences (at least one)."""
        sentiment = np.repeat(rng.normal(stars, REVIEW_NOISE), sentences)
        tone = np.digitize(rng.normal(sentiment, SENTENCE_NOISE), TONE_THRESHOLDS)
        tone[rng.random(len(tone)) < PLAIN_SHARE] = TONES.index("plain")
        sector = np.repeat(sectors.astype(np.int16), sentences)
        group = (sector < CUISINES) * len(TONES) + tone
        pattern = self.group_start[group] + rng.integers(self.group_size[group])

        slots, sizes = self.patterns[pattern], self.pattern_size[pattern]
        pool = slots[slots >= 0] * len(SECTORS) + np.repeat(sector, sizes)
        # A rank whose logarithm is uniform follows Zipf's law.
        rank = np.exp(rng.random(len(pool), np.float32) * self.pool_log_size.take(pool))
        chosen = self.phrases.take(self.pool_start.take(pool) + rank.astype(np.int32) - 1)

        # The phrases lie end to end in Arrow's buffer, so dropping offsets joins them.
        _, offsets, characters = chosen.buffers()
        bounds = np.r_[0, np.cumsum(sizes)[np.cumsum(sentences) - 1]]
        offsets = pa.py_buffer(np.frombuffer(offsets, np.int32)[bounds])
        texts = pa.StringArray.from_buffers(len(stars), offsets, characters)
        return pc.ascii_ltrim_whitespace(texts)


def choices(slot: str, rng: np.random.Generator, rare_words: int) -> list[pa.Array]:
    """The pool of phrases that can fill the slot, for each sector."""
    match slot:
        case "{dish}":
            return [pa.array(sector["dishes"]) for sector in SECTORS]
        case "{kind}":
            return [pa.array(sector["kinds"]) for sector in SECTORS]
        case "{rare}":
            return [random_words(rng, rare_words // len(SECTORS)) for _ in SECTORS]
        case "{name}":
            return [random_names(rng, rare_words // len(SECTORS))] * len(SECTORS)
        case _ if slot.startswith("{"):
            return [pa.array(WORDS["slots"][slot[1:-1]])] * len(SECTORS)
    return [pa.array([slot])] * len(SECTORS)
