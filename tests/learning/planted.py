"""Reviews with planted effects, which each model should find."""

from datetime import date, timedelta

import numpy as np

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.sentiment.model import FittedSentiment
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.segments import tokenize_snapshot

AS_OF, UNTIL = date(2021, 1, 1), date(2020, 9, 1)
USERS, PLACES, DAYS = 120, 40, 700
POSITIVE_WORDS, NEGATIVE_WORDS = (
    ["lovely", "fresh", "superb", "not bad"],
    ["soggy", "rude", "stale", "not lovely"],
)
FILLER = ["we", "had", "the", "soup", "and", "bread", "at", "noon", "table", "with", "friends", "."]

# Even places are the better ones, and every third user is generous.
BUSINESSES = [{"business_id": f"b{place:02}", "name": f"Place{place}"} for place in range(PLACES)]


def write_reviews(count=3000):
    """The first ten users have an audience, and the word "parking" earns votes too."""
    rng = np.random.default_rng(0)
    for number in range(count):
        user, place = rng.integers(USERS), rng.integers(PLACES)
        latent_rating = 3.8 - 1.2 * (place % 2) + 0.8 * (user % 3 == 0) + rng.normal(0, 0.7)
        stars, helpful = int(np.clip(round(latent_rating), 1, 5)), rng.random() < 0.2
        words = [
            *rng.choice(FILLER, 8),
            *rng.choice(POSITIVE_WORDS if stars > 3 else NEGATIVE_WORDS, 2),
        ]
        yield {
            "review_id": f"r{number}",
            "user_id": f"u{user:03}",
            "business_id": f"b{place:02}",
            "stars": stars,
            "date": str(AS_OF - timedelta(int(rng.integers(1, DAYS)))),
            "text": " ".join(rng.permutation([*words, "parking" if helpful else "lunch"])),
            "useful": int(rng.poisson(0.5 + 4 * (user < 10) + 2.5 * helpful)),
        }


REVIEWS = list(write_reviews())


def inputs_of(make_snapshot, reviews=REVIEWS, businesses=BUSINESSES, as_of=AS_OF, **rows):
    snapshot = make_snapshot(businesses, reviews, as_of=as_of, **rows)
    tokens = snapshot.folder / "tokens"
    tokens.mkdir()
    tokenize_snapshot(snapshot, tokens)
    return StepInputs(Settings(), {"snapshot": snapshot.folder, "tokens": tokens})


def with_opinions(inputs):
    inputs.review_scores = FittedSentiment.train(inputs, UNTIL).score(inputs)
    return inputs
