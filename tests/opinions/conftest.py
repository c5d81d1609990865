import numpy as np
import pandas as pd
import pytest

from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.opinions.tables import write_opinions
from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.sentiment.model import FittedSentiment, SentimentModel
from yelp_pipeline.settings import Settings
from yelp_pipeline.text.segments import tokenize_snapshot
from yelp_pipeline.text.tokens import tokenize

GOOD = ["great", "delicious", "friendly", "lovely", "superb", "fair"]
BAD = ["rude", "bland", "awful", "slow", "overpriced", "noisy"]


@pytest.fixture(scope="session")
def classifier():
    """A real model that knows a few adjectives, and finds every other word neutral."""
    random = np.random.default_rng(0)
    stars = random.choice([1, 5], 4000)
    neutral = ["the", "was", "were", "we", "it", "and", "so", "here"]
    texts = []
    for each in stars:
        words = [
            random.choice(GOOD if each == 5 else BAD),
            *random.choice(neutral, random.integers(8)),
        ]
        texts.append(" ".join(random.permutation(words)))
    return SentimentClassifier.fit(tokenize(texts), stars, np.ones(len(stars), bool))


@pytest.fixture
def opinions(make_snapshot, classifier, tmp_path_factory):
    """Both tables, from a list of texts or of review rows for each restaurant's name."""

    def build(reviews, places=None):
        rows = [
            {"business_id": name} | (each if isinstance(each, dict) else {"text": each})
            for name, texts in reviews.items()
            for each in texts
        ]
        quality = np.array([row.pop("quality", np.nan) for row in rows], np.float32)
        snapshot = make_snapshot(
            [{"business_id": name} | (places or {}).get(name, {}) for name in reviews],
            [{"user_id": f"u{number}"} | row for number, row in enumerate(rows)],
        )
        folder = tmp_path_factory.mktemp("opinions")
        steps = dict.fromkeys(("tokens", "review_scores", "gate_sentiment"), folder)
        inputs = StepInputs(Settings(home=folder), steps | {"snapshot": snapshot.folder})
        tokenize_snapshot(snapshot, folder)
        pd.DataFrame({"quality": quality}).to_parquet(folder / "scores.parquet")
        inputs.model_folder("sentiment").mkdir()
        SentimentModel(FittedSentiment(classifier, {})).save(inputs.model_folder("sentiment"))
        write_opinions(inputs, folder)
        names = "restaurant_dishes", "restaurant_aspects"
        return [pd.read_parquet(folder / f"{name}.parquet") for name in names]

    return build
