import numpy as np
import pytest
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy.sparse import csc_matrix, csr_array

from yelp_pipeline.restaurants import topics
from yelp_pipeline.restaurants.lda import MatrixLda, search_topics


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    words = np.kron(np.eye(4), np.ones(10)) / 10
    return csr_array(rng.poisson(80 * rng.dirichlet([0.2] * 4, 200) @ words).astype("f"))


def test_inference_agrees_with_gensims(counts):
    model = MatrixLda(counts, 4)
    corpus = list(Sparse2Corpus(csc_matrix(counts.T)))
    gamma, expected = LdaModel.inference(model, corpus, collect_sstats=True)
    transform = topics.TopicModel(model.state.get_lambda()).transform(counts)
    assert transform == pytest.approx(gamma / gamma.sum(axis=1, keepdims=True), abs=0.01)
    misplaced = np.abs(topics.infer(counts, model.expElogbeta)[1] - expected).sum()
    assert misplaced < 0.005 * counts.sum()


def test_updates_are_gensims_own(counts, monkeypatch):
    lean = MatrixLda(counts, 4).state.get_lambda()
    monkeypatch.delattr(MatrixLda, "do_mstep")
    assert (lean == MatrixLda(counts, 4).state.get_lambda()).all()


def test_a_documents_topics_do_not_depend_on_the_others(counts):
    [model] = search_topics(counts, 4)
    assert (model.transform(counts[[150, 7]]) == model.transform(counts)[[150, 7]]).all()
    assert model.transform(csr_array((1, 40))).tolist() == [[0.25] * 4]


def test_divergence_worked_by_hand():
    model = topics.TopicModel(np.array([[1.0, 1.0], [1.0, 3.0]]))
    there, back = 0.5 * np.log(2) + 0.5 * np.log(2 / 3), 0.25 * np.log(0.5) + 0.75 * np.log(1.5)
    assert model.divergences() == pytest.approx(np.array([[0, there], [back, 0]]))
    assert model.mean_divergence() == pytest.approx((there + back) / 2)


def test_divergence_finds_the_number_of_planted_topics(counts):
    assert len(max(search_topics(counts, "auto"), key=topics.TopicModel.mean_divergence)) == 4
