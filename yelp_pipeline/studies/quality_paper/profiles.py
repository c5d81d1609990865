"""Section 5.2.1: topics, category groups and clusters, on the reviews before the split."""

from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter

import numpy as np
import pandas as pd

from yelp_pipeline.restaurants.clusters import MAX_TRAINING_ROWS, ClusterModel, search_clusters
from yelp_pipeline.restaurants.lda import search_topics
from yelp_pipeline.restaurants.pooling import NEWEST_REVIEWS, PooledReviews
from yelp_pipeline.restaurants.topics import TopicModel
from yelp_pipeline.settings.restaurants import Clustering
from yelp_pipeline.studies.data import StudyData, count_of, require
from yelp_pipeline.studies.figures import cloud, panels
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, Plot, ReportTable

METHODS: dict[str, Clustering] = {
    "K-means": "kmeans",
    "Hierarchical": "hierarchical",
    "Gaussian mixture": "gaussian_mixture",
}
SHOWN_GROUPS = 10
BY_SILHOUETTE = itemgetter(0)


def choose_topics(study: StudyData) -> Iterator[Finding]:
    inputs, vocabulary = study.earlier, study.profiler.vocabulary
    require(len(vocabulary.words), 10, "words for the topic model")
    everyone = np.arange(inputs.snapshot.restaurant_count)
    documents = PooledReviews.before(inputs, study.split).documents(everyone)
    models = search_topics(documents.counts(vocabulary.word_ids), "auto")
    best = max(models, key=TopicModel.mean_divergence)
    rows = {
        f"{len(each)} topics": {"Mean KL divergence": each.mean_divergence()} for each in models
    }
    note = (
        "The paper prints no numbers, and chooses 12 topics from its heat maps. A document here is "
        f"a restaurant's {NEWEST_REVIEWS} newest reviews."
    )
    yield ReportTable.of("quality_topics", "Equation 2: how topics differ", {MEASURED: rows}, note)
    yield Conclusion.that(
        "About 12 topics differ most by KL divergence (taken as 8 to 16).",
        8 <= len(best) <= 16,
        f"Of {len(models[0])} to {len(models[-1])}, {len(best)} topics do, by a mean of "
        f"{best.mean_divergence():.2f}."
        + (" That is the most tried, so the measure may just grow." if best is models[-1] else ""),
    )

    figure, axes = panels(len(models), 3)
    highest = max(each.divergences().max() for each in models)
    for panel, model in zip(axes, models, strict=True):
        figure.colorbar(panel.imshow(model.divergences(), vmin=0, vmax=highest))
        panel.set(title=f"{len(model)} topics", xticks=[], yticks=[])
    yield Plot("divergence", "Figure 10: KL divergence between each pair of topics", figure)

    words = vocabulary.words.tolist()
    figure, axes = panels(len(best), 4, height=1.9)
    for at, weights in enumerate(best.probabilities):
        cloud(axes[at], dict(zip(words, weights, strict=True)), f"Topic {at + 1}")
    yield Plot("topics", f"Figure 11: the top 100 words of each of {len(best)} topics", figure)


def choose_clusters(study: StudyData) -> Iterator[Finding]:
    profiler = study.profiler
    groups = sorted(profiler.category_groups(), key=len, reverse=True)
    rows = {
        f"Group {at + 1}": {"Categories": ", ".join(group)}
        for at, group in enumerate(groups[:SHOWN_GROUPS])
    }
    note = (
        f"The largest of {len(groups)} groups of {len(profiler.vocabulary.categories)} categories. "
        "The paper has 246 groups of 546, corrected by hand."
    )
    yield ReportTable.of("quality_categories", "5.2.1: category groups", {MEASURED: rows}, note)

    features, searches = _search(study)
    best = {name: _summary(*max(found, key=BY_SILHOUETTE)) for name, found in searches.items()}
    winner = max(best, key=lambda name: best[name]["Silhouette"])
    best[OURS] = _summary(profiler.clusters.silhouette(features), profiler.clusters)
    fitted_on = min(len(features), MAX_TRAINING_ROWS["hierarchical"])
    used = count_of(fitted_on, len(features), "restaurants")
    method = study.settings.restaurants.clustering
    note = f"On {used}. The counts tried stop at a third of them. Our model's method is {method}."
    yield ReportTable.beside_printed("quality_clusters", {MEASURED: best}, note)
    yield Conclusion.that(
        "Hierarchical clusters have the highest silhouette.",
        winner == "Hierarchical",
        "; ".join(f"{name} {best[name]['Silhouette']:.3f}" for name in METHODS) + ".",
    )

    figure, [axes] = panels(1)
    for name, found in searches.items():
        curve = pd.DataFrame(_summary(*each) for each in found)
        axes.semilogx(curve["Clusters"], curve["Silhouette"], "o-", label=name)
    axes.set(xlabel="Clusters", ylabel="Silhouette")
    axes.legend(frameon=False)
    yield Plot("silhouette", "Silhouette by the number of clusters", figure)


def best_clusters(study: StudyData) -> dict[str, np.ndarray]:
    """For each method, each restaurant's cluster under the best silhouette."""
    features, searches = _search(study)
    best = {name: max(found, key=BY_SILHOUETTE)[1] for name, found in searches.items()}
    return {name: model.assign(features) for name, model in best.items()}


@lru_cache(1)
def _search(study: StudyData) -> tuple[np.ndarray, dict[str, list[tuple[float, ClusterModel]]]]:
    features = study.profiler.describe(study.earlier, study.split).features
    searches = {name: search_clusters(features, each, "auto") for name, each in METHODS.items()}
    return features, searches


def _summary(silhouette: float, clusters: ClusterModel) -> dict[str, float]:
    return {"Clusters": len(clusters.centres), "Silhouette": silhouette}
