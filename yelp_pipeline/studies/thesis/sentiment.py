"""Sections 4.2 to 4.3.2: sentiment classifiers and their top words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.sentiment.words import telling_words
from yelp_pipeline.studies.case import Case, extent
from yelp_pipeline.studies.figures import confusion, heatmap, panels
from yelp_pipeline.studies.findings import MEASURED, OURS, Finding, Plot, Table, Verdict
from yelp_pipeline.studies.thesis import classifiers
from yelp_pipeline.studies.thesis.classifiers import CLASSIFIERS, MOST_KERNEL_ROWS, Split

TOP_WORDS = 20
LOGISTIC = ["Logistic regression, counts", "Logistic regression, TF-IDF"]
BAYES = ["Naive Bayes, counts", "Naive Bayes, TF-IDF"]


def on_one_split(case: Case) -> Iterator[Finding]:
    split = classifiers.seventy_thirty(case)
    _ = split.matrices  # Once, before the threads share them.
    results = dict(zip(CLASSIFIERS, parallel_map(split.classify, CLASSIFIERS), strict=True))
    results[OURS] = split.classify_by_default()
    said, actual = {name: each for name, (_, each) in results.items()}, split.test.positive

    learned, available = len(split.train.stars), len(case.with_text(case.reviews.index.to_numpy()))
    alphas = [results[name][0].best_params_["alpha"] for name in BAYES]
    note = (
        f"{extent(learned + len(actual), available, 'reviews with text')}. The polynomial SVM "
        f"learns from {extent(min(learned, MOST_KERNEL_ROWS), learned, 'rows')}. The search chose "
        f"alpha {alphas[0]:g} for counts and {alphas[1]:g} for TF-IDF; the thesis has 0.00001."
    )
    scores = {name: _scores(actual, each) for name, each in said.items()}
    yield Table.beside_printed("thesis_split", {MEASURED: scores}, note)
    yield from _verdicts({name: (each == actual).astype(float) for name, each in said.items()})

    figure, axes = panels(len(said), 5, height=2.1)
    for panel, (name, each) in zip(axes, said.items(), strict=True):
        counts = confusion(actual.astype(int), each.astype(int), {0: "1-3", 1: "4-5"})
        heatmap(panel, counts, ",")
        panel.set_title(name, fontsize=9)
    yield Plot("confusion", "Table 3.2: each classifier's confusion matrix", figure)

    terms = np.array(case.evidence.tokens.words(split.terms))
    words = {}
    for name in LOGISTIC:
        ordered = terms[np.argsort(results[name][0].coef_[0], kind="stable")]
        words[name] = _word_row(ordered[::-1].tolist(), ordered.tolist())
    telling = telling_words(results[OURS][0], split.train.documents, case.evidence.tokens)
    words[OURS] = _word_row(*([word for word, _ in side] for side in telling.values()))
    yield Table.beside_printed("thesis_words", {MEASURED: words})


def by_validation(case: Case) -> Iterator[Finding]:
    def score_fold(split: Split) -> dict[tuple[str, str], float]:
        said = {name: split.classify(name)[1] for name in LOGISTIC + BAYES}
        said[OURS] = split.classify_by_default()[1]
        return {
            (name, metric): value
            for name, each in said.items()
            for metric, value in _scores(split.test.positive, each).items()
        }

    scores = pd.DataFrame(parallel_map(score_fold, classifiers.folds(case)))
    means: dict[str, dict[str, float]] = {name: {} for name, _ in scores}
    for (name, metric), column in scores.items():
        means[name][metric] = column.mean()
    yield Table.beside_printed("thesis_validation", {MEASURED: means}, "The same reviews as above.")
    by_fold = {
        f"{name}: {metric}": {str(fold + 1): value for fold, value in column.items()}
        for (name, metric), column in scores.items()
        if name not in LOGISTIC
    }
    yield Table.beside_printed("thesis_folds", {MEASURED: by_fold})
    wins = int((scores[BAYES[0], "Accuracy"] > scores[BAYES[1], "Accuracy"]).sum())
    claim = "Naive Bayes does better on counts than on TF-IDF in every fold."
    yield Verdict.that(claim, wins == len(scores), f"It does in {wins} of {len(scores)}.")


def _verdicts(correct: dict[str, np.ndarray]) -> Iterator[Verdict]:
    favourite = LOGISTIC[1]
    rival = max(sorted(set(CLASSIFIERS) - {favourite}), key=lambda name: correct[name].mean())
    yield Verdict.on_gains(
        "Logistic regression on TF-IDF is the best of the classifiers.",
        correct[favourite] - correct[rival],
        f"Its accuracy over the best of the others ({rival})",
    )
    for model in "Logistic regression", "Linear SVM", "Random forest":
        yield Verdict.on_gains(
            f"{model} does better on TF-IDF than on counts.",
            correct[f"{model}, TF-IDF"] - correct[f"{model}, counts"],
            "Gain in accuracy",
        )
    best = max(CLASSIFIERS, key=lambda name: correct[name].mean())
    yield Verdict.on_gains(
        "Ours: the default sentiment model beats the thesis's best classifier.",
        correct[OURS] - correct[best],
        f"Its accuracy over {best}",
    )


def _scores(actual: np.ndarray, said: np.ndarray) -> dict[str, float]:
    return {"Accuracy": float(np.mean(actual == said)), "F1": f1_score(actual, said)}


def _word_row(positive: list[str], negative: list[str]) -> dict[str, str]:
    return {
        "Positive": ", ".join(positive[:TOP_WORDS]),
        "Negative": ", ".join(negative[:TOP_WORDS]),
    }
