"""The paper's eight classifiers of review quality (section 4.2), and their grids."""

from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from xgboost import XGBClassifier

TREES, RATE, FOLDS = 150, 0.1, 3
# Each classifier uses one thread, because several are fitted at once.
BOOSTING: dict[str, Any] = {"n_estimators": TREES, "learning_rate": RATE, "random_state": 0}
CLASSIFIERS: dict[str, tuple[BaseEstimator, dict[str, list[Any]]]] = {
    "Multinomial naive Bayes": (MultinomialNB(), {"alpha": [0.01, 1, 100]}),
    "Gaussian naive Bayes": (GaussianNB(), {"var_smoothing": [1e-9, 1e-3, 1]}),
    "Logistic regression": (LogisticRegression(max_iter=1000), {"C": [0.01, 0.1, 1]}),
    "Nearest neighbours": (KNeighborsClassifier(), {"n_neighbors": [5, 25]}),
    "Random forest": (RandomForestClassifier(random_state=0), {"min_samples_leaf": [3, 15]}),
    "XGBoost": (
        XGBClassifier(**BOOSTING, n_jobs=1, importance_type="total_gain"),
        {"max_depth": [3, 6, 10]},
    ),
    "LightGBM": (LGBMClassifier(**BOOSTING, n_jobs=1, verbose=-1), {"num_leaves": [8, 31, 127]}),
    "CatBoost": (
        CatBoostClassifier(**BOOSTING, thread_count=1, verbose=False, allow_writing_files=False),
        {"depth": [3, 6]},
    ),
}
BOOSTERS = "XGBoost", "LightGBM", "CatBoost"


def search(name: str, rows: np.ndarray, labels: np.ndarray) -> GridSearchCV:
    """Fit the classifier, with the parameters that have the best cross-validated AUC."""
    estimator, grid = CLASSIFIERS[name]
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    return GridSearchCV(estimator, grid, scoring="roc_auc", cv=splitter).fit(rows, labels)


def standardised(table: pd.DataFrame, is_test: np.ndarray) -> pd.DataFrame:
    """Drop constant columns, impute medians, and scale all but flags, by the training rows."""
    table = table.loc[:, table[~is_test].nunique() > 1].astype(np.float32)
    table = table.fillna(table[~is_test].median())
    train = table[~is_test]
    is_flag = train.isin([0, 1]).all()
    return (table - train.mean().mask(is_flag, 0)) / train.std().mask(is_flag, 1)


def scores(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    predicted = probabilities > 0.5
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predicted, average="binary", zero_division=0
    )
    return {
        "Accuracy": float(np.mean(predicted == labels)),
        "AUC": metrics.roc_auc_score(labels, probabilities),
        "Precision": precision,
        "Recall": recall,
        "F1": f1,
    }


def auc_by_row(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """DeLong's per-row components of the AUC. Their mean is the AUC, and they can be paired."""
    ranks, wins = rankdata(probabilities), np.empty(len(labels))
    for label in False, True:
        own = labels == label
        below = (ranks[own] - rankdata(probabilities[own])) / np.sum(~own)
        wins[own] = below if label else 1 - below
    auc = wins[labels].mean()
    return auc + (wins - auc) / np.where(labels, labels.mean(), 1 - labels.mean())
