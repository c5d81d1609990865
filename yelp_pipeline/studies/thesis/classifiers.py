"""The thesis's sentiment classifiers (section 4.2), as configurations over one term matrix."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import SVC, LinearSVC

from yelp_pipeline.core.arrays import sample
from yelp_pipeline.sentiment.classifier import SentimentClassifier
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.studies.data import StudyData, require
from yelp_pipeline.studies.terms import commonest_terms, term_counts
from yelp_pipeline.text.documents import Documents

FEATURES = 2_000
FOLDS = 5
MAX_REVIEWS = 40_000
# A kernel machine's time grows with the square of its rows.
MAX_KERNEL_ROWS = 6_000

LOGISTIC = LogisticRegression(max_iter=1000)
BAYES = GridSearchCV(MultinomialNB(), {"alpha": [1e-5, 1e-3, 0.1, 1, 10]}, cv=FOLDS)
LINEAR_SVM = LinearSVC(dual=False)
POLYNOMIAL_SVM = SVC(kernel=partial(polynomial_kernel, degree=3, gamma=2, coef0=0))
FOREST = RandomForestClassifier(100, max_depth=40, min_samples_leaf=10, random_state=0)

CLASSIFIERS: dict[str, tuple[BaseEstimator, str]] = {
    f"{name}, {weighting}": (estimator, weighting)
    for name, estimator, weightings in (
        ("Logistic regression", LOGISTIC, ("counts", "TF-IDF")),
        ("Naive Bayes", BAYES, ("counts", "TF-IDF")),
        ("Linear SVM", LINEAR_SVM, ("counts", "TF-IDF")),
        ("Polynomial SVM", POLYNOMIAL_SVM, ("TF-IDF",)),
        ("Random forest", FOREST, ("counts", "TF-IDF")),
    )
    for weighting in weightings
}


@dataclass
class LabelledTexts:
    reviews: np.ndarray
    documents: Documents
    stars: np.ndarray

    @property
    def positive(self) -> np.ndarray:
        return self.stars >= LIKED_STARS


@dataclass
class TextSplit:
    """Training and test reviews. The vocabulary and the idf come from the training ones."""

    train: LabelledTexts
    test: LabelledTexts

    @classmethod
    def of(cls, study: StudyData, *parts: np.ndarray) -> Self:
        tokens, stars = study.inputs.tokens, study.inputs.snapshot.reviews["stars"].to_numpy()
        return cls(*(LabelledTexts(each, tokens.take(each), stars[each]) for each in parts))

    @cached_property
    def terms(self) -> np.ndarray:
        return commonest_terms(self.train.documents, FEATURES)

    @cached_property
    def matrices(self) -> dict[str, list[csr_array]]:
        require(len(self.terms), 1, "words other than stop words")
        counts = [term_counts(part.documents, self.terms) for part in (self.train, self.test)]
        weighting = TfidfTransformer().fit(counts[0])
        return {"counts": counts, "TF-IDF": [weighting.transform(each) for each in counts]}

    def classify(self, name: str) -> tuple[BaseEstimator, np.ndarray]:
        """The fitted classifier, and whether it finds each test review positive."""
        estimator, weighting = CLASSIFIERS[name]
        (train, test), rows = self.matrices[weighting], np.arange(len(self.train.stars))
        rows = sample(rows, MAX_KERNEL_ROWS) if estimator is POLYNOMIAL_SVM else rows
        fitted = clone(estimator).fit(train[rows], self.train.positive[rows])
        return fitted, fitted.predict(test)

    def classify_by_default(self) -> tuple[SentimentClassifier, np.ndarray]:
        in_scope = np.ones(len(self.train.stars), bool)
        classifier = SentimentClassifier.fit(self.train.documents, self.train.stars, in_scope)
        return classifier, classifier.predict(self.test.documents)[:, 0] > 0.5


def seventy_thirty(study: StudyData) -> TextSplit:
    reviews, positive = _labelled(study)
    parts = train_test_split(reviews, test_size=0.3, random_state=0, stratify=positive)
    return TextSplit.of(study, *map(np.sort, parts))


def folds(study: StudyData) -> list[TextSplit]:
    reviews, positive = _labelled(study)
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(reviews, positive)
    return [TextSplit.of(study, reviews[train], reviews[test]) for train, test in splitter]


def _labelled(study: StudyData) -> tuple[np.ndarray, np.ndarray]:
    reviews = sample(study.inputs.reviews_with_text(None, study.whole.as_of), MAX_REVIEWS)
    positive = study.reviews["stars"].loc[reviews].to_numpy() >= LIKED_STARS
    require(np.bincount(positive, minlength=2).min(), 50, "texts of the rarer sentiment")
    return reviews, positive
