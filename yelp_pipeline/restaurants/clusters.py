"""Clusters of restaurants, by any of the quality paper's three methods."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from threadpoolctl import threadpool_limits

from yelp_pipeline.settings.restaurants import Clustering

# Ward's method holds every pairwise distance, and the mixture is slow per row.
MOST_ROWS = {"kmeans": 15_000, "hierarchical": 8_000, "gaussian_mixture": 8_000}
COUNTS_TO_TRY = (10, 25, 50, 100, 250, 500, 1300)
ROWS_PER_CLUSTER = 3
SILHOUETTE_ROWS = 2_000
# Most features are 0 or 1 and constant within a cluster, which would give it no variance at all.
LEAST_VARIANCE = 0.01


@dataclass
class Clusters:
    """Min-max scaling, and a weighted distance to each centre.

    A Gaussian mixture has weights and offsets of its own. For the other methods the distance is
    Euclidean, which is also how a hierarchy comes to place restaurants that it has not seen.
    """

    low: np.ndarray
    span: np.ndarray
    typical: np.ndarray
    """Stands in for an unknown feature."""
    centres: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, method: Clustering, count: int) -> Self:
        """At most `count` clusters. NaN is an unknown value."""
        known = np.ma.masked_invalid(features)
        low, span = known.min(axis=0).filled(0), known.ptp(axis=0).filled(0)
        typical, span = known.mean(axis=0).filled(0), np.where(span > 0, span, 1)
        points = _spread((known.filled(typical) - low) / span, MOST_ROWS[method])
        count = max(1, min(count, len(points) // ROWS_PER_CLUSTER))
        if method == "gaussian_mixture" and count > 1:
            return cls(low, span, typical, *_mixture(points, count))
        ward = method == "hierarchical" and count > 1
        labels = _ward(points, count) if ward else kmeans(points, count)
        centres = np.stack([points[labels == label].mean(axis=0) for label in np.unique(labels)])
        return cls(low, span, typical, centres, np.ones_like(centres), np.zeros(len(centres)))

    def scale(self, features: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(features), self.typical, features) - self.low) / self.span

    def assign(self, features: np.ndarray) -> np.ndarray:
        points, pull = self.scale(features), self.weights * self.centres
        constant = (pull * self.centres).sum(axis=1) + self.offsets
        return np.concatenate([
            (block**2 @ self.weights.T - 2 * block @ pull.T + constant).argmin(axis=1)
            for block in np.split(points, range(4096, len(points), 4096))
        ]).astype(np.int32)  # fmt: skip

    def silhouette(self, features: np.ndarray) -> float:
        """The mean over a sample of rows, each measured against all rows; 0 for one cluster."""
        from scipy.sparse import csr_array
        from sklearn.metrics import euclidean_distances

        features = _spread(features, MOST_ROWS["kmeans"])
        points, everyone = self.scale(features).astype(np.float32), np.arange(len(features))
        _, labels, sizes = np.unique(self.assign(features), return_inverse=True, return_counts=True)
        if len(sizes) == 1:
            return 0.0
        # scikit-learn samples both sides of each pair, which leaves small clusters no members.
        sample = _spread(everyone, SILHOUETTE_ROWS)
        members = csr_array((np.ones(len(labels), np.float32), (labels, everyone)))
        means = (members @ euclidean_distances(points, points[sample])).T / sizes
        own, size = (np.arange(len(sample)), labels[sample]), sizes[labels[sample]]
        within = means[own] * size / np.maximum(size - 1, 1)
        means[own] = np.inf
        between = means.min(axis=1)
        widths = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
        return float(np.where(size > 1, widths, 0).mean())


def search_clusters(
    features: np.ndarray, method: Clustering, count: int | Literal["auto"]
) -> list[tuple[float, Clusters]]:
    """The clusterings that the setting allows, each with its silhouette, from few to many."""
    most = max(1, len(features) // ROWS_PER_CLUSTER)
    counts = sorted({min(each, most) for each in COUNTS_TO_TRY}) if count == "auto" else [count]
    fitted = (Clusters.fit(features, method, each) for each in counts)
    return [(clusters.silhouette(features), clusters) for clusters in fitted]


def kmeans(points: np.ndarray, count: int) -> np.ndarray:
    """A label for each point. Where points coincide, some labels go unused."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    # Sums over several threads differ in their last bits.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(count, max_iter=30, random_state=0).fit_predict(points.astype(np.float32))


def _ward(points: np.ndarray, count: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, ward

    return fcluster(ward(points), count, "maxclust")


def _mixture(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(
        count, covariance_type="diag", reg_covar=LEAST_VARIANCE, max_iter=30, random_state=0
    )
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        mixture.fit(points)
    offsets = np.log(mixture.covariances_).sum(axis=1) - 2 * np.log(mixture.weights_)
    return mixture.means_, mixture.precisions_, offsets


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many rows, evenly spaced. Restaurants are in order of id, which is arbitrary."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]
