"""Review text: sentence patterns whose gaps are filled for thousands of reviews at once."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from yelp_pipeline.demo.words import CUISINES, TRADES, WORDS, invented_names, invented_words

MOODS = "bad", "middling", "good", "plain"
PLAIN_SHARE = 0.45
# How far, in stars, a whole review and each of its sentences stray from the rating.
REVIEW_NOISE, SENTENCE_NOISE = 0.6, 0.8
MOOD_STARS = 2.4, 3.5


class Prose:
    """A pattern is a row of slots, and a slot is a run of `pieces` to draw from, per trade.

    The fixed text between two gaps is a slot with one piece.
    """

    def __init__(self, random: np.random.Generator, rare_words: int) -> None:
        groups = [
            WORDS["sentences"]["any"][mood] + WORDS["sentences"]["restaurant"][mood] * is_restaurant
            for is_restaurant in (0, 2)
            for mood in MOODS
        ]
        patterns = [re.findall(r"{\w+}|[^{]+", f" {each}") for group in groups for each in group]
        self.group_size = np.array([len(group) for group in groups])
        self.group_start = np.cumsum(self.group_size) - self.group_size

        slots = sorted({slot for pattern in patterns for slot in pattern})
        self.pattern_size = np.array([len(pattern) for pattern in patterns])
        self.patterns = np.full((len(patterns), self.pattern_size.max()), -1, np.int16)
        for row, pattern in zip(self.patterns, patterns, strict=True):
            row[: len(pattern)] = [slots.index(slot) for slot in pattern]

        runs = [run for slot in slots for run in choices(slot, random, rare_words)]
        sizes = np.array([len(run) for run in runs])
        self.pieces = pa.concat_arrays(runs)
        self.run_start = (np.cumsum(sizes) - sizes).astype(np.int32)
        self.run_log_size = np.log(sizes + 0.999, dtype=np.float32)

    def write(
        self,
        random: np.random.Generator,
        stars: np.ndarray,
        trades: np.ndarray,
        sentences: np.ndarray,
    ) -> pa.Array:
        """A text for each review, with the given number of sentences (at least one)."""
        feeling = np.repeat(random.normal(stars, REVIEW_NOISE), sentences)
        mood = np.digitize(random.normal(feeling, SENTENCE_NOISE), MOOD_STARS)
        mood[random.random(len(mood)) < PLAIN_SHARE] = MOODS.index("plain")
        trade = np.repeat(trades.astype(np.int16), sentences)
        group = (trade < CUISINES) * len(MOODS) + mood
        pattern = self.group_start[group] + random.integers(self.group_size[group])

        slots, sizes = self.patterns[pattern], self.pattern_size[pattern]
        run = slots[slots >= 0] * len(TRADES) + np.repeat(trade, sizes)
        # A rank whose logarithm is uniform follows Zipf's law.
        rank = np.exp(random.random(len(run), np.float32) * self.run_log_size.take(run))
        chosen = self.pieces.take(self.run_start.take(run) + rank.astype(np.int32) - 1)

        # The pieces already lie end to end, so joining them only drops the offsets in between.
        _, offsets, characters = chosen.buffers()
        bounds = np.r_[0, np.cumsum(sizes)[np.cumsum(sentences) - 1]]
        offsets = pa.py_buffer(np.frombuffer(offsets, np.int32)[bounds])
        return pc.ascii_ltrim_whitespace(
            pa.StringArray.from_buffers(len(stars), offsets, characters)
        )


def choices(slot: str, random: np.random.Generator, rare_words: int) -> list[pa.Array]:
    """What can stand in the slot, for each trade."""
    match slot:
        case "{dish}":
            return [pa.array(trade["dishes"]) for trade in TRADES]
        case "{kind}":
            return [pa.array(trade["kinds"]) for trade in TRADES]
        case "{rare}":
            return [invented_words(random, rare_words // len(TRADES)) for _ in TRADES]
        case "{name}":
            return [invented_names(random, rare_words // len(TRADES))] * len(TRADES)
        case _ if slot.startswith("{"):
            return [pa.array(WORDS["slots"][slot[1:-1]])] * len(TRADES)
    return [pa.array([slot])] * len(TRADES)
