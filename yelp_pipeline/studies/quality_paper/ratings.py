"""Section 5.2: predicting later stars, with and without regard to review quality."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import r2_score

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.evaluation.bootstrap import interval
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import HybridOptions
from yelp_pipeline.studies.data import StudyData, require
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, ReportTable
from yelp_pipeline.studies.held_out import HoldoutSet
from yelp_pipeline.studies.quality_paper.hybrid import PAPER, TrainingData, training_data
from yelp_pipeline.studies.quality_paper.profiles import best_clusters

# Without clusters the autoencoder has millions of weights, and takes minutes on more users.
MAX_USERS = 4_000
FILTERS = {"no filter": replace(PAPER, quality_use="none"), "filter": PAPER}
STARS_ONLY = "No clusters, stars only"


def by_clustering(study: StudyData) -> Iterator[Finding]:
    later = HoldoutSet.of(study)
    history = training_data(study).narrowed(later.users, MAX_USERS)
    clusterings = {"No clusters": np.arange(len(history.ratings.metros))} | best_clusters(study)
    jobs = [(name, use) for name in clusterings for use in FILTERS]

    def estimate(job: tuple[str, str]) -> tuple[list[int], dict[str, np.ndarray]]:
        estimator = history.fit(clusterings[job[0]], FILTERS[job[1]])
        widths = [layer.shape[1] for layer in estimator.autoencoders["rating"].layers[:-1]]
        return widths, estimator.estimates(*later.pairs)

    predicted: dict[str, dict[str, np.ndarray]] = {STARS_ONLY: {}}
    layers = {}
    for (name, use), (widths, estimates) in zip(jobs, parallel_map(estimate, jobs), strict=True):
        layers[name] = dict(zip(("Encoder", "Latent", "Decoder"), widths, strict=True))
        predicted.setdefault(name, {})[use] = np.mean(list(estimates.values()), axis=0)
        if name == "No clusters":
            predicted[STARS_ONLY][use] = estimates["rating"]
    mean = np.full(len(later.stars), history.ratings.stars.mean())
    predicted |= {"Overall mean": {"no filter": mean}, OURS: {"no filter": later.default_stars}}
    rows = {
        name: {
            f"{metric}, {use}": value
            for use, each in uses.items()
            for metric, value in _scores(later, each).items()
        }
        for name, uses in predicted.items()
    }
    note = (
        f"The paper's rows learn from {history.description}: the tested ones and the most active. "
        f"Tested on {later.description}"
    )
    yield ReportTable.beside_printed("quality_ratings", {MEASURED: rows}, note)
    note = "The wide layers serve matrices of 1,000 columns or more."
    yield ReportTable.beside_printed("quality_autoencoder", {MEASURED: layers}, note)

    yield from _verdicts(later, predicted)


def _verdicts(
    later: HoldoutSet, predicted: dict[str, dict[str, np.ndarray]]
) -> Iterator[Conclusion]:
    plain = {name: uses["no filter"] for name, uses in predicted.items()}
    filtered = {name: uses["filter"] for name, uses in predicted.items() if "filter" in uses}
    gains = {
        name: later.squared_errors(plain[name]) - later.squared_errors(each)
        for name, each in filtered.items()
    }
    best = min(filtered, key=lambda name: later.rmse(plain[name]))
    claim = f"The quality filter improves the best predictor of Table 8 ({best})."
    verdict = later.compare_errors(claim, filtered[best], plain[best])
    helped = sum(interval(each).low > 0 for each in gains.values())
    tally = f" It clearly helps in {helped} of the table's {len(gains)} rows."
    yield replace(verdict, evidence=verdict.evidence + tally)
    claim = "Opinions from the text improve on stars alone."
    yield later.compare_errors(claim, plain["No clusters"], plain[STARS_ONLY])
    claim = "K-means clusters predict better than hierarchical ones."
    yield later.compare_errors(claim, plain["K-means"], plain["Hierarchical"])
    claim = "The paper's choice, K-means with the filter, predicts better than the overall mean."
    yield later.compare_errors(claim, filtered["K-means"], plain["Overall mean"])


def by_use_of_quality(study: StudyData) -> Iterator[Finding]:
    later, history = HoldoutSet.of(study), training_data(study)
    clusters = best_clusters(study)["K-means"]
    known = int(np.isfinite(history.quality).sum())
    require(known, 1, "reviews of known quality, which takes votes")
    fifth = float(np.nanquantile(history.quality, 0.2))
    configurations = {
        "Quality ignored": FILTERS["no filter"],
        f"Filter at {PAPER.min_quality}": PAPER,
        "Filter of the lowest fifth": replace(PAPER, min_quality=fifth),
        "Quality as a weight": replace(PAPER, quality_use="weight"),
        "Filter, and restaurant offsets": replace(PAPER, restaurant_offsets=True),
    }
    fitted = parallel_map(partial(history.fit, clusters), configurations.values())
    estimators = dict(zip(configurations, fitted, strict=True))
    served = TrainingData.read(study, history.ratings, HybridOptions(), history.description)
    served_clusters = study.profiler.describe(study.earlier, study.split).cluster
    name = f"As served: offsets, our sentiment model, {study.profiler.cluster_count} clusters"
    estimators[name] = served.fit(served_clusters, HybridOptions())

    found = [each.stars(*later.pairs) for each in estimators.values()]
    rows = {
        name: _scores(later, stars) | {"Reviews dropped": history.share_dropped(estimator.options)}
        for (name, estimator), stars in zip(estimators.items(), found, strict=True)
    } | {OURS: _scores(later, later.default_stars)}
    note = (
        f"Table 5's {clusters.max() + 1} K-means clusters, learning from {history.description}. "
        "Quality is our default model's, which has no leak. An offset is how far a restaurant's "
        "reviews lie from its cluster's."
    )
    yield ReportTable.of(
        "quality_use", "Section 5.2.2: ways to use quality", {MEASURED: rows}, note
    )

    ignored, filtered, harder, weighted, *_ = found
    claim = "With K-means and more users, the quality filter improves the prediction."
    verdict = later.compare_errors(claim, filtered, ignored)
    dropped = f" At {PAPER.min_quality} it drops {history.share_dropped(PAPER):.1%} of reviews."
    if _scores(later, filtered)["R2"] < 0:
        dropped += " With it, the prediction is still worse than one number for every review."
    yield replace(verdict, evidence=verdict.evidence + dropped)
    claim = "With K-means, dropping the fifth of lowest quality improves the prediction."
    yield later.compare_errors(claim, harder, ignored)
    claim = "Weighting by quality does worse than ignoring it."
    yield later.compare_errors(claim, ignored, weighted)
    best = min(found, key=later.rmse)
    claim = "Ours: the default rating model beats the paper's best with K-means."
    yield later.compare_errors(claim, later.default_stars, best)


def _scores(later: HoldoutSet, predicted: np.ndarray) -> dict[str, float]:
    return {"R2": r2_score(later.stars, predicted), "RMSE": later.rmse(predicted)}
