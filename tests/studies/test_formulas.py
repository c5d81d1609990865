import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from textblob.en import tag

from yelp_pipeline.studies.data import count_of
from yelp_pipeline.studies.findings import Conclusion
from yelp_pipeline.studies.quality_paper.classifiers import auc_by_row, scores, standardised
from yelp_pipeline.studies.quality_paper.feature_sets import oversample
from yelp_pipeline.studies.quality_paper.features import text_statistics
from yelp_pipeline.studies.quality_paper.lists import shortlist
from yelp_pipeline.studies.terms import commonest_terms
from yelp_pipeline.studies.thesis.neighbours import errors
from yelp_pipeline.studies.thesis.search import top_voters, votes_positive
from yelp_pipeline.text.segments import tokenize_snapshot
from yelp_pipeline.text.tokens import Tokens, tokenize


def test_error_analysis_by_hand():
    # Rounded and clipped, these are 5, 1, 4 and 2: errors of 0, -2, +1 and 0.
    found = errors(np.array([5.8, 0.2, 3.5, 2.4]), np.array([5, 3, 3, 2]))
    assert found == {"RMSE": 1.25**0.5, "Accuracy": 0.5, "Too high": 0.25, "Too low": 0.25}


def test_the_five_nearest_vote_by_their_mean():
    nearest = top_voters(np.array([[0.1, 0.9, 0.5, 0.5, 0.0, 0.7, 0.1]]))
    assert nearest.tolist() == [[1, 5, 2, 3, 0]]
    assert votes_positive(np.array([[5, 5, 5, 4, 1], [4, 4, 4, 4, 3]])).tolist() == [True, False]


def test_classification_scores_by_hand():
    labels = np.array([1, 1, 1, 0, 0], bool)
    found = scores(labels, np.array([0.9, 0.4, 0.2, 0.6, 0.1]))
    expected = {"Accuracy": 0.4, "AUC": 4 / 6, "Precision": 0.5, "Recall": 1 / 3, "F1": 0.4}
    assert found == pytest.approx(expected)


def test_auc_by_row_has_the_aucs_mean_and_its_sampling_error():
    random, labels = np.random.default_rng(0), np.arange(600) < 100
    draws = [np.round(random.normal(labels), 1) for _ in range(300)]
    aucs, rows = [roc_auc_score(labels, each) for each in draws], auc_by_row(labels, draws[0])
    assert rows.mean() == pytest.approx(aucs[0])
    assert rows.std() / len(rows) ** 0.5 == pytest.approx(np.std(aucs), rel=0.2)


@pytest.mark.parametrize("smote", [False, True])
def test_oversampling_evens_the_classes_from_near_neighbours(smote):
    # The rare class lies on one line, in two groups of six that are far apart.
    along = np.array([0, 1, 2, 3, 4, 5, 90, 91, 92, 93, 94, 95.0])
    rows = np.vstack([np.column_stack([along, 2 * along]), np.full((60, 2), 50)])
    found, labels = oversample(rows, np.arange(72) < 12, smote)
    assert np.bincount(labels).tolist() == [60, 60]
    assert (found[:72] == rows).all()
    x, y = found[72:].T
    assert y == pytest.approx(2 * x)
    assert (((x >= 0) & (x <= 5)) | ((x >= 90) & (x <= 95))).all()
    assert (np.isin(x, along) != smote).all()


def test_scaling_learns_from_the_training_rows_alone():
    table = pd.DataFrame(
        {"size": [1, np.nan, 5, 103], "flag": [0, 1, 1, 0], "late": [0, 0, 0, 1], "absent": np.nan}
    )
    found = standardised(table, np.array([False, False, False, True]))
    assert found.to_dict("list") == {"size": [-1, 0, 1, 50], "flag": [0, 1, 1, 0]}


def test_text_statistics_agree_with_textblobs_tagger(make_snapshot, tmp_path):
    text = "we loved the crispy noodles, and they quickly brought delicious soup!"
    row = {"user_id": "u", "business_id": "b", "text": text}
    tokenize_snapshot(make_snapshot([{"business_id": "b"}], [row]), tmp_path)
    [found] = text_statistics([text], tokenize([text]), Tokens.load(tmp_path)).to_dict("records")
    assert (found["words"], found["characters"]) == (11, len(text))
    for name, prefix in {"nouns": "NN", "verbs": "VB", "adjectives": "JJ", "adverbs": "RB"}.items():
        assert found[name] == pytest.approx(sum(t.startswith(prefix) for _, t in tag(text)) / 11)
    assert found["vader"] > 0.5


def test_terms_are_the_commonest_words_but_stop_words():
    documents = tokenize(["the the the soup, soup, tea!!!", "tea tea rice"])
    assert commonest_terms(documents, 2).tolist() == tokenize(["tea soup"]).ids.tolist()


def test_the_general_shortlist_prefers_much_reviewed_five_star_places():
    stars = {0: [5] * 50, 1: [4] * 60, 2: [5] * 40 + [4] * 11}
    reviews = pd.Series(stars, name="stars").explode().astype(int).rename_axis("business")
    ordered, qualified = shortlist(reviews.reset_index())
    assert (ordered.tolist(), qualified) == ([2, 1, 0], 1)


@pytest.mark.parametrize(
    ("shift", "rows", "outcome"),
    [
        (0.5, 200, "Held"),
        (-0.5, 200, "Did not hold"),
        (0.01, 200, "Not shown"),
        (9, 1, "Not shown"),
    ],
)
def test_a_verdict_follows_the_interval(shift, rows, outcome):
    gains = np.resize([1.0, -1.0], rows) + shift
    assert Conclusion.on_gains("It helps.", gains, "Gain").outcome == outcome


def test_a_sample_is_called_one():
    assert count_of(1000, 2500, "users") == "1,000 users (a sample of 2,500)"
    assert count_of(10, 10, "users") == "10 users"
