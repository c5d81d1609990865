"""Table 3's configurations: XGBoost on more features or fewer, and on resampled rows."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from xgboost import XGBClassifier

from yelp_pipeline.studies.quality_paper.classifiers import search, standardised
from yelp_pipeline.studies.quality_paper.features import PaperFeatures
from yelp_pipeline.studies.terms import commonest_terms, term_counts

SMOTE_NEIGHBOURS = 5
TERMS, TOP_FEATURES = 1_000, 20
NON_TEXT, STATISTICS, TOP = "XGBoost: non-text", "+ text statistics", "XGBoost: top 20 features"
OVERSAMPLED, ALL_TEXT = "+ text statistics, oversampled", "+ text statistics and terms"


def oversample(rows: np.ndarray, labels: np.ndarray, smote: bool) -> tuple[np.ndarray, np.ndarray]:
    """Add copies of the rarer class's rows until the classes are equal.

    SMOTE moves each copy a random part of the way to one of its nearest neighbours in the class.
    imbalanced-learn is not used, because it would hold scikit-learn back to an older release.
    """
    random, rare = np.random.default_rng(0), labels.mean() < 0.5
    few = rows[labels == rare]
    drawn = random.integers(len(few), size=len(rows) - 2 * len(few))
    added = few[drawn]
    if smote:
        nearest = NearestNeighbors(n_neighbors=SMOTE_NEIGHBOURS).fit(few).kneighbors()[1]
        towards = few[nearest[drawn, random.integers(SMOTE_NEIGHBOURS, size=len(drawn))]]
        added = added + random.random((len(drawn), 1), np.float32) * (towards - added)
    return np.vstack([rows, added]), np.append(labels, np.full(len(added), rare))


def try_feature_sets(
    features: PaperFeatures, variant: str, searched: GridSearchCV, non_text: np.ndarray
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each configuration's test probabilities, and the names of the top features."""
    is_test, labels = features.is_test, features.is_high[~features.is_test]
    table = standardised(features.non_text[variant].join(features.text_statistics), is_test)
    dense = table.to_numpy(np.float32)
    terms = commonest_terms(features.documents.take(np.flatnonzero(~is_test)), TERMS)
    counts = term_counts(features.documents, terms)
    weighted = TfidfTransformer().fit(counts[~is_test]).transform(counts)

    def fit(rows: np.ndarray, classes: np.ndarray = labels) -> XGBClassifier:
        return clone(searched.best_estimator_).fit(rows, classes)

    def test(model: BaseEstimator, rows: np.ndarray) -> np.ndarray:
        return model.predict_proba(rows[is_test])[:, 1]

    train = dense[~is_test]
    full = fit(train)
    top = np.argsort(-full.feature_importances_, kind="stable")[:TOP_FEATURES]
    everything = sparse.hstack([sparse.csr_array(dense), weighted], "csr")
    bayes = search("Multinomial naive Bayes", counts[~is_test], labels)
    return {
        "Naive Bayes: terms only": test(bayes, counts),
        NON_TEXT: non_text,
        STATISTICS: test(full, dense),
        "+ text statistics, SMOTE": test(fit(*oversample(train, labels, smote=True)), dense),
        OVERSAMPLED: test(fit(*oversample(train, labels, smote=False)), dense),
        ALL_TEXT: test(fit(everything[~is_test]), everything),
        TOP: test(fit(train[:, top]), dense[:, top]),
    }, table.columns[top].tolist()
