"""Restaurant clustering by K-means, Ward's method or a diagonal Gaussian mixture.

cluster(x) = argmin over c of sum(weights[c] * (scaled(x) - centres[c]) ** 2) + offsets[c]
"""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from threadpoolctl import threadpool_limits

from yelp_pipeline.core.arrays import sample
from yelp_pipeline.learning.arrays import StoredAs, chunked
from yelp_pipeline.settings.restaurants import Clustering

# Ward's method holds every pairwise distance, and the mixture is slow per row.
MAX_TRAINING_ROWS = {"kmeans": 15_000, "hierarchical": 8_000, "gaussian_mixture": 8_000}
COUNT_GRID = (10, 25, 50, 100, 250, 500, 1300)
ROWS_PER_CLUSTER = 3
SILHOUETTE_ROWS = 2_000
ROWS_PER_CHUNK = 4096
# Most features are 0 or 1 and constant within a cluster, which would give it no variance at all.
MIN_VARIANCE = 0.01


@dataclass
class ClusterModel:
    """Min-max scaling and cluster centres. Except in a mixture, weights are 1 and offsets 0."""

    minimum: Annotated[np.ndarray, StoredAs("low")]
    span: np.ndarray
    means: Annotated[np.ndarray, StoredAs("typical")]
    """Missing features are imputed with these."""
    centres: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, method: Clustering, count: int) -> Self:
        """Fit at most `count` clusters. NaN is a missing value."""
        from scipy.cluster.hierarchy import fcluster, ward

        known = np.ma.masked_invalid(features)
        minimum, span = known.min(axis=0).filled(0), known.ptp(axis=0).filled(0)
        means, span = known.mean(axis=0).filled(0), np.where(span > 0, span, 1)
        points = sample((known.filled(means) - minimum) / span, MAX_TRAINING_ROWS[method])
        count = max(1, min(count, len(points) // ROWS_PER_CLUSTER))
        if method == "gaussian_mixture" and count > 1:
            return cls(minimum, span, means, *_mixture(points, count))
        if method == "hierarchical" and count > 1:
            labels = fcluster(ward(points), count, "maxclust")
        else:
            labels = kmeans(points, count)
        centres = np.stack([points[labels == label].mean(axis=0) for label in np.unique(labels)])
        return cls(minimum, span, means, centres, np.ones_like(centres), np.zeros(len(centres)))

    def scale(self, features: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(features), self.means, features) - self.minimum) / self.span

    def assign(self, features: np.ndarray) -> np.ndarray:
        points, weighted_centres = self.scale(features), self.weights * self.centres
        constant = (weighted_centres * self.centres).sum(axis=1) + self.offsets
        return np.concatenate([
            (block**2 @ self.weights.T - 2 * block @ weighted_centres.T + constant).argmin(axis=1)
            for block in chunked(points, ROWS_PER_CHUNK)
        ]).astype(np.int32)  # fmt: skip

    def silhouette(self, features: np.ndarray) -> float:
        """The mean silhouette of a sample of rows against all rows, or 0 for one cluster."""
        from scipy.sparse import csr_array
        from sklearn.metrics import euclidean_distances

        features = sample(features, MAX_TRAINING_ROWS["kmeans"])
        points, all_rows = self.scale(features).astype(np.float32), np.arange(len(features))
        _, labels, sizes = np.unique(self.assign(features), return_inverse=True, return_counts=True)
        if len(sizes) == 1:
            return 0.0
        # scikit-learn samples both sides of each pair, which leaves small clusters no members.
        rows = sample(all_rows, SILHOUETTE_ROWS)
        members = csr_array((np.ones(len(labels), np.float32), (labels, all_rows)))
        means = (members @ euclidean_distances(points, points[rows])).T / sizes
        own, size = (np.arange(len(rows)), labels[rows]), sizes[labels[rows]]
        within = means[own] * size / np.maximum(size - 1, 1)
        means[own] = np.inf
        between = means.min(axis=1)
        widths = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
        return float(np.where(size > 1, widths, 0).mean())


def search_clusters(
    features: np.ndarray, method: Clustering, count: int | Literal["auto"]
) -> list[tuple[float, ClusterModel]]:
    """Fit each cluster count that the setting allows, smallest first, with its silhouette."""
    limit = max(1, len(features) // ROWS_PER_CLUSTER)
    counts = sorted({min(each, limit) for each in COUNT_GRID}) if count == "auto" else [count]
    fitted = (ClusterModel.fit(features, method, each) for each in counts)
    return [(clusters.silhouette(features), clusters) for clusters in fitted]


def kmeans(points: np.ndarray, count: int) -> np.ndarray:
    """A label for each point. Where points coincide, some labels go unused."""
    from sklearn.cluster import KMeans

    model = KMeans(count, max_iter=30, random_state=0)
    return _fit(model, points.astype(np.float32)).labels_


def _mixture(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from sklearn.mixture import GaussianMixture

    options = {"covariance_type": "diag", "reg_covar": MIN_VARIANCE, "max_iter": 30}
    mixture = _fit(GaussianMixture(count, random_state=0, **options), points)
    offsets = np.log(mixture.covariances_).sum(axis=1) - 2 * np.log(mixture.weights_)
    return mixture.means_, mixture.precisions_, offsets


def _fit(model: Any, points: np.ndarray) -> Any:
    """Fit on one thread, because sums over several differ in their last bits."""
    from sklearn.exceptions import ConvergenceWarning

    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return model.fit(points)
