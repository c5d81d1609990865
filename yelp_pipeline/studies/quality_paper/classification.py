"""Section 4.3: classifying review quality, with the export-day totals and without."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GridSearchCV

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.quality.model import QualityModel
from yelp_pipeline.studies.case import Case
from yelp_pipeline.studies.findings import OURS, Finding, Rows, Table, Verdict
from yelp_pipeline.studies.quality_paper.classifiers import (
    BOOSTERS,
    CLASSIFIERS,
    auc_by_row,
    scores,
    search,
    standardised,
)
from yelp_pipeline.studies.quality_paper.feature_sets import (
    ALL_TEXT,
    NON_TEXT,
    OVERSAMPLED,
    STATISTICS,
    TERMS,
    TOP,
    try_feature_sets,
)
from yelp_pipeline.studies.quality_paper.features import (
    WITH_TOTALS,
    WITHOUT_TOTALS,
    Features,
    features_of,
    without_categories,
)

Probabilities = dict[str, dict[str, np.ndarray]]
"""For the test rows, by variant and then by method."""


class Tuned(NamedTuple):
    search: GridSearchCV
    probabilities: np.ndarray
    """For the test rows."""


def by_classifier(case: Case) -> Iterator[Finding]:
    features, found = features_of(case), _searched(case)
    said = {
        variant: {name: each.probabilities for name, each in row.items()}
        for variant, row in found.items()
    }
    said[WITHOUT_TOTALS][OURS] = _by_default(case)
    table = without_categories(features.non_text[WITH_TOTALS])
    absent = ", ".join(table.columns[table.nunique() < 2])
    note = (
        f"{features.description} Without the totals, their counterparts from each user's and "
        f"restaurant's earlier reviews stand in. Our model learns from all years before "
        f"{case.test_year}." + (f" This data lacks: {absent}." if absent else "")
    )
    yield Table.beside_printed("quality_classifiers", _scored(features, said), note)
    chosen = {
        variant: {
            name: {"Parameters": _spell(each.search.best_params_)} for name, each in row.items()
        }
        for variant, row in found.items()
    }
    yield Table.of("quality_grid", "What the grid search chose, by 3-fold AUC", chosen)

    labels = features.is_high[features.is_test]
    leaky, fair = ({n: auc_by_row(labels, p) for n, p in row.items()} for row in said.values())
    claim = "XGBoost's AUC is what it would reach on new reviews, whose votes are in no total yet."
    yield _on_auc(claim, fair["XGBoost"], leaky["XGBoost"], "Without the totals and with them,")
    others = [name for name in CLASSIFIERS if name not in BOOSTERS]
    weakest = min(BOOSTERS, key=lambda name: leaky[name].mean())
    rival = max(others, key=lambda name: leaky[name].mean())
    claim = "With the totals, the three boosting models beat the rest."
    yield _on_auc(claim, leaky[weakest], leaky[rival], f"For {weakest} and {rival.lower()},")
    rival = max((n for n in CLASSIFIERS if n != "XGBoost"), key=lambda name: leaky[name].mean())
    claim = "With the totals, XGBoost is the best."
    yield _on_auc(claim, leaky["XGBoost"], leaky[rival], f"For it and {rival},")


def by_feature_set(case: Case) -> Iterator[Finding]:
    features, found = features_of(case), _searched(case)

    def vary(variant: str) -> tuple[dict[str, np.ndarray], list[str]]:
        return try_feature_sets(features, variant, *found[variant]["XGBoost"])

    results = dict(zip(found, parallel_map(vary, found), strict=True))
    said = {variant: by_set for variant, (by_set, _) in results.items()}
    said[WITHOUT_TOTALS][OURS] = _by_default(case)
    note = (
        "The same reviews, and XGBoost as it was tuned. Text statistics are structure, parts "
        f"of speech and VADER; terms are the {TERMS:,} commonest words."
    )
    rows = _scored(features, said)
    yield Table.beside_printed("quality_feature_sets", rows, note)
    top = {
        variant: {"By gain": {"Features": ", ".join(names)}}
        for variant, (_, names) in results.items()
    }
    yield Table.of("quality_top_features", "The top 20 features", top)

    for variant, row in rows.items():
        gain = max(row[STATISTICS]["AUC"], row[ALL_TEXT]["AUC"]) - row[NON_TEXT]["AUC"]
        claim = f"{variant}, the text adds very little (taken as under 0.01 of AUC)."
        yield Verdict.that(claim, gain < 0.01, f"It adds {gain:+.3f}.")
    plain, resampled, top_only = (
        rows[WITH_TOTALS][name] for name in (STATISTICS, OVERSAMPLED, TOP)
    )
    yield Verdict.that(
        "Oversampling buys recall with precision.",
        resampled["Recall"] > plain["Recall"] and resampled["Precision"] < plain["Precision"],
        " ".join(
            f"{m} {plain[m]:.3f} becomes {resampled[m]:.3f}." for m in ("Recall", "Precision")
        ),
    )
    yield Verdict.that(
        "The top 20 features do as well as all (taken as within 0.005 of AUC).",
        top_only["AUC"] >= plain["AUC"] - 0.005,
        f"AUC {top_only['AUC']:.3f} against {plain['AUC']:.3f}.",
    )
    labels = features.is_high[features.is_test]
    fair = {name: auc_by_row(labels, each) for name, each in said[WITHOUT_TOTALS].items()}
    rival = max((name for name in fair if name != OURS), key=lambda name: fair[name].mean())
    claim = "Ours: the default quality model beats the paper's best without the totals."
    yield _on_auc(claim, fair[OURS], fair[rival], f'For it and "{rival}",')


@lru_cache(1)
def _searched(case: Case) -> dict[str, dict[str, Tuned]]:
    """Each classifier on each variant's non-text features."""
    features = features_of(case)
    is_test, found = features.is_test, {}
    for variant, table in features.non_text.items():
        rows = standardised(table, is_test).to_numpy(np.float32)

        def classify(name: str, rows: np.ndarray = rows) -> Tuned:
            if name == "Multinomial naive Bayes":  # It takes no negative value.
                rows = np.maximum(rows - rows[~is_test].min(axis=0), 0)
            fitted = search(name, rows[~is_test], features.is_high[~is_test])
            return Tuned(fitted, fitted.predict_proba(rows[is_test])[:, 1])

        found[variant] = dict(zip(CLASSIFIERS, parallel_map(classify, CLASSIFIERS), strict=True))
    return found


@lru_cache(1)
def _by_default(case: Case) -> np.ndarray:
    features = features_of(case)
    model = QualityModel.train(case.evidence, date(case.test_year, 1, 1))
    return model.score(case.evidence)["quality"].to_numpy()[features.reviews[features.is_test]]


def _scored(features: Features, said: Probabilities) -> dict[str, Rows]:
    labels = features.is_high[features.is_test]
    return {
        variant: {name: scores(labels, each) for name, each in row.items()}
        for variant, row in said.items()
    }


def _spell(parameters: dict[str, object]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in parameters.items())


def _on_auc(claim: str, first: np.ndarray, second: np.ndarray, which: str) -> Verdict:
    context = f"{which} AUC is {first.mean():.3f} and {second.mean():.3f}."
    return Verdict.on_gains(claim, first - second, "Difference", context)
