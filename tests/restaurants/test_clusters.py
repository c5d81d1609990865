import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

from yelp_pipeline.restaurants.clusters import MIN_VARIANCE, ClusterModel, search_clusters

METHODS = "kmeans", "hierarchical", "gaussian_mixture"


def blobs(count, each, seed=0):
    labels = np.arange(count).repeat(each)
    noise = np.random.default_rng(seed).normal(0, 0.02, (len(labels), count))
    return (np.eye(count)[labels] + noise) * np.geomspace(1, 1000, count), labels


@pytest.mark.parametrize("method", METHODS)
def test_silhouette_finds_the_count_and_new_rows_join_their_cluster(method):
    features, labels = blobs(10, 9)
    _, clusters = max(search_clusters(features, method, "auto"), key=lambda scored: scored[0])
    assert len(clusters.centres) == 10
    assert adjusted_rand_score(labels, clusters.assign(features)) == 1
    assert (clusters.assign(blobs(10, 9, seed=1)[0]) == clusters.assign(features)).all()


def test_silhouette_is_scikit_learns():
    features = np.random.default_rng(0).random((120, 4))
    clusters = ClusterModel.fit(features, "hierarchical", 40)
    plain = silhouette_score(clusters.scale(features), clusters.assign(features))
    assert clusters.silhouette(features) == pytest.approx(plain, abs=1e-3)


def test_a_mixture_assigns_as_scikit_learn_does():
    features = np.random.default_rng(0).exponential(size=(300, 3))
    clusters = ClusterModel.fit(features, "gaussian_mixture", 4)
    plain = GaussianMixture(
        4, covariance_type="diag", reg_covar=MIN_VARIANCE, max_iter=30, random_state=0
    )
    assert (clusters.assign(features) == plain.fit_predict(clusters.scale(features))).all()


def test_an_unknown_feature_counts_as_the_mean():
    features = np.array([[0, np.nan], [1, np.nan], [np.nan, np.nan], [8, np.nan]])
    assert ClusterModel.fit(features, "kmeans", 1).scale(features)[2].tolist() == [3 / 8, 0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rows", [1, 2, 12])
def test_few_or_identical_rows_share_one_cluster(method, rows):
    features = np.ones((rows, 3))
    [(silhouette, clusters)] = search_clusters(features, method, 100)
    assert len(set(clusters.assign(features))) == 1
    assert silhouette == 0
