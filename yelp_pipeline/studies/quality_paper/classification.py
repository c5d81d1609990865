"""Section 4.3: classifying review quality, with the export-day totals and without."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache

import numpy as np
from sklearn.model_selection import GridSearchCV

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.quality.model import FittedQuality
from yelp_pipeline.studies.data import StudyData
from yelp_pipeline.studies.findings import OURS, Conclusion, Finding, ReportTable, Rows
from yelp_pipeline.studies.quality_paper import classifiers, feature_sets
from yelp_pipeline.studies.quality_paper.classifiers import BOOSTERS, CLASSIFIERS, auc_by_row
from yelp_pipeline.studies.quality_paper.feature_sets import ALL_TEXT, NON_TEXT, STATISTICS
from yelp_pipeline.studies.quality_paper.features import WITH_TOTALS, WITHOUT_TOTALS, features_of

Probabilities = dict[str, dict[str, np.ndarray]]
"""For the test rows, by variant and then by method."""


def by_classifier(study: StudyData) -> Iterator[Finding]:
    features, (searches, probabilities) = features_of(study), _grid_searches(study)
    predicted = {variant: dict(row) for variant, row in probabilities.items()}
    predicted[WITHOUT_TOTALS][OURS] = _default_predictions(study)
    table = features.without_categories
    absent = ", ".join(table.columns[table.nunique() < 2])
    note = (
        f"{features.description} Without the totals, their counterparts from each user's and "
        f"restaurant's earlier reviews stand in. Our model learns from all years before "
        f"{study.test_year}." + (f" This data lacks: {absent}." if absent else "")
    )
    rows = _scored(features.test_labels, predicted)
    yield ReportTable.beside_printed("quality_classifiers", rows, note)
    chosen = {
        variant: {name: {"Parameters": str(each.best_params_)} for name, each in row.items()}
        for variant, row in searches.items()
    }
    yield ReportTable.of("quality_grid", "What the grid search chose, by 3-fold AUC", chosen)

    leaky, leak_free = (_aucs(features.test_labels, row) for row in predicted.values())
    claim = "XGBoost's AUC is what it would reach on new reviews, whose votes are in no total yet."
    context = "Without the totals and with them,"
    yield _on_auc(claim, leak_free["XGBoost"], leaky["XGBoost"], context)
    weakest = min(BOOSTERS, key=lambda name: leaky[name].mean())
    other = _best_except(leaky, *BOOSTERS)
    claim = "With the totals, the three boosting models beat the rest."
    yield _on_auc(claim, leaky[weakest], leaky[other], f"For {weakest} and {other.lower()},")
    other = _best_except(leaky, "XGBoost")
    claim = "With the totals, XGBoost is the best."
    yield _on_auc(claim, leaky["XGBoost"], leaky[other], f"For it and {other},")


def by_feature_set(study: StudyData) -> Iterator[Finding]:
    features, (searches, probabilities) = features_of(study), _grid_searches(study)

    def vary(variant: str) -> tuple[dict[str, np.ndarray], list[str]]:
        tuned = searches[variant]["XGBoost"], probabilities[variant]["XGBoost"]
        return feature_sets.try_feature_sets(features, variant, *tuned)

    results = dict(zip(searches, parallel_map(vary, searches), strict=True))
    predicted = {variant: by_set for variant, (by_set, _) in results.items()}
    predicted[WITHOUT_TOTALS][OURS] = _default_predictions(study)
    note = (
        "The same reviews, and XGBoost as it was tuned. Text statistics are structure, parts "
        f"of speech and VADER; terms are the {feature_sets.TERMS:,} commonest words."
    )
    rows = _scored(features.test_labels, predicted)
    yield ReportTable.beside_printed("quality_feature_sets", rows, note)
    top = {
        variant: {"By gain": {"Features": ", ".join(names)}}
        for variant, (_, names) in results.items()
    }
    yield ReportTable.of("quality_top_features", "The top 20 features", top)

    for variant, row in rows.items():
        gain = max(row[STATISTICS]["AUC"], row[ALL_TEXT]["AUC"]) - row[NON_TEXT]["AUC"]
        claim = f"{variant}, the text adds very little (taken as under 0.01 of AUC)."
        yield Conclusion.that(claim, gain < 0.01, f"It adds {gain:+.3f}.")
    leaky = rows[WITH_TOTALS]
    plain, resampled = leaky[STATISTICS], leaky[feature_sets.OVERSAMPLED]
    top_only = leaky[feature_sets.TOP]
    yield Conclusion.that(
        "Oversampling buys recall with precision.",
        resampled["Recall"] > plain["Recall"] and resampled["Precision"] < plain["Precision"],
        " ".join(
            f"{m} {plain[m]:.3f} becomes {resampled[m]:.3f}." for m in ("Recall", "Precision")
        ),
    )
    yield Conclusion.that(
        "The top 20 features do as well as all (taken as within 0.005 of AUC).",
        top_only["AUC"] >= plain["AUC"] - 0.005,
        f"AUC {top_only['AUC']:.3f} against {plain['AUC']:.3f}.",
    )
    aucs = _aucs(features.test_labels, predicted[WITHOUT_TOTALS])
    other = _best_except(aucs, OURS)
    claim = "Ours: the default quality model beats the paper's best without the totals."
    yield _on_auc(claim, aucs[OURS], aucs[other], f'For it and "{other}",')


@lru_cache(1)
def _grid_searches(study: StudyData) -> tuple[dict[str, dict[str, GridSearchCV]], Probabilities]:
    """Each classifier tuned on each variant's non-text features, and what it then predicts."""
    features, searches, predicted = features_of(study), {}, {}
    is_test = features.is_test
    for variant, table in features.non_text.items():
        rows = classifiers.standardised(table, is_test).to_numpy(np.float32)

        def classify(name: str, rows: np.ndarray = rows) -> tuple[GridSearchCV, np.ndarray]:
            if name == "Multinomial naive Bayes":  # It takes no negative value.
                rows = np.maximum(rows - rows[~is_test].min(axis=0), 0)
            fitted = classifiers.search(name, rows[~is_test], features.is_high[~is_test])
            return fitted, fitted.predict_proba(rows[is_test])[:, 1]

        found = dict(zip(CLASSIFIERS, parallel_map(classify, CLASSIFIERS), strict=True))
        searches[variant] = {name: search for name, (search, _) in found.items()}
        predicted[variant] = {name: each for name, (_, each) in found.items()}
    return searches, predicted


@lru_cache(1)
def _default_predictions(study: StudyData) -> np.ndarray:
    features = features_of(study)
    model = FittedQuality.train(study.inputs, date(study.test_year, 1, 1))
    return model.score(study.inputs)["quality"].to_numpy()[features.reviews[features.is_test]]


def _scored(labels: np.ndarray, predicted: Probabilities) -> dict[str, Rows]:
    return {
        variant: {name: classifiers.scores(labels, each) for name, each in row.items()}
        for variant, row in predicted.items()
    }


def _aucs(labels: np.ndarray, predicted: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: auc_by_row(labels, each) for name, each in predicted.items()}


def _best_except(aucs: dict[str, np.ndarray], *names: str) -> str:
    return max((name for name in aucs if name not in names), key=lambda name: aucs[name].mean())


def _on_auc(claim: str, first: np.ndarray, second: np.ndarray, which: str) -> Conclusion:
    context = f"{which} AUC is {first.mean():.3f} and {second.mean():.3f}."
    return Conclusion.on_gains(claim, first - second, "Difference", context)
