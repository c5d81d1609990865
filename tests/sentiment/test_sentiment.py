import numpy as np
import pandas as pd
import pytest

from tests.learning.planted import REVIEWS, UNTIL, inputs_of
from yelp_pipeline.sentiment.features import NEGATIONS, TAGGED_UNIGRAM, hash_features
from yelp_pipeline.sentiment.model import FittedSentiment, SentimentModel
from yelp_pipeline.text.tokens import tokenize


@pytest.fixture(scope="module")
def inputs(make_snapshot):
    return inputs_of(make_snapshot, [*REVIEWS, REVIEWS[0] | {"review_id": "mute", "text": None}])


@pytest.fixture(scope="module")
def model(inputs):
    return FittedSentiment.train(inputs, UNTIL).with_features(inputs)


def predict(model, *texts):
    return model.predict(pd.DataFrame({"text": texts}))


def test_a_negation_turns_a_word_round(model):
    predictions = predict(model, "the soup lovely", "the soup not lovely", "the soup not bad")
    assert (predictions["positive_probability"] > 0.5).tolist() == [True, False, True]
    assert predictions["estimated_stars"][0] > predictions["estimated_stars"][1] + 0.5


@pytest.mark.parametrize("negation", NEGATIONS.split())
def test_a_negation_reaches_to_the_next_mark(negation):
    def placed(text):
        return hash_features(tokenize([text]), 1 << 20)[0][-1, TAGGED_UNIGRAM]

    assert placed(f"{negation} so good") != placed("quite so good")
    assert placed(f"{negation}, good") == placed("quite so good")


def test_case_and_accents_change_nothing(model):
    assert len(predict(model, "superb soup", "SUPÉRB Soup").drop_duplicates()) == 1


def test_an_empty_text_gets_the_averages(model):
    stars = np.array([row["stars"] for row in REVIEWS if row["date"] < str(UNTIL)])
    for answer in predict(model, "", "  ", None).to_numpy():
        assert answer == pytest.approx([np.mean(stars > 3), stars.mean()], abs=0.001)


def test_huge_and_foreign_texts_get_sound_answers(model):
    predictions = predict(model, "superb " * 300_000, "soggy " * 300_000, "😋好吃")
    assert predictions["positive_probability"][:2].round().tolist() == [1, 0]
    assert predictions["estimated_stars"].between(1, 5).all()


def test_the_top_words_are_the_planted_ones(model, tmp_path):
    top = {side: {word for word, _ in words} for side, words in model.top_words(3).items()}
    assert top["positive"] >= {"fresh", "superb"} and top["negative"] == {"soggy", "rude", "stale"}
    model.save(tmp_path)
    assert SentimentModel.load(tmp_path).top_words(3) == model.top_words(3)


def test_an_explanation_names_what_decided_and_adds_up(model):
    assert model.explain("We had the soggy bread")[0][0] in ("soggy", "the soggy")
    assert dict(model.explain("the soup not lovely"))["not lovely"] < 0
    assert [each for each, _ in model.explain("won't be very lovely")] == ["won't be very lovely"]
    assert model.explain("") == []
    texts = [row["text"] for row in REVIEWS[:20]]
    totals = [sum(weight for _, weight in model.explain(text)) for text in texts]
    assert np.array_equal(np.argsort(totals), np.argsort(predict(model, *texts).iloc[:, 0]))


def test_the_snapshots_scores_are_the_predictions(model, inputs):
    texts = inputs.snapshot.connect().sql("FROM texts").df().set_index("review")
    scores = model.fitted.score(inputs)
    assert np.allclose(scores.loc[texts.index], model.predict(texts), atol=1e-6)
    assert scores.drop(texts.index).isna().to_numpy().tolist() == [[True, True]]


def test_repetitive_texts_do_not_derail_the_training(make_snapshot):
    spam = ["so so " * 600, "!" * 100_000]
    reviews = [row | {"text": spam[at % 2]} for at, row in enumerate(REVIEWS[:40])] + REVIEWS[40:]
    other_inputs = inputs_of(make_snapshot, reviews)
    model = FittedSentiment.train(other_inputs, UNTIL).with_features(other_inputs)
    predictions = predict(model, *(row["text"] for row in REVIEWS))
    liked = np.array([row["stars"] > 3 for row in REVIEWS])
    assert np.mean((predictions["positive_probability"] > 0.5) == liked) > 0.95


@pytest.mark.parametrize("shuffled_from", ["2000-01-01", str(UNTIL)])
def test_shuffled_stars_do_not_beat_the_baseline(make_snapshot, shuffled_from):
    others = np.random.default_rng(1).permutation([row["stars"] for row in REVIEWS]).tolist()
    reviews = [
        row | {"stars": stars} if row["date"] >= shuffled_from else row
        for row, stars in zip(REVIEWS, others, strict=True)
    ]
    other_inputs = inputs_of(make_snapshot, reviews)
    evaluation = FittedSentiment.train(other_inputs, UNTIL).evaluate(other_inputs, UNTIL)
    assert evaluation.scores.mean() <= evaluation.baseline.mean()
