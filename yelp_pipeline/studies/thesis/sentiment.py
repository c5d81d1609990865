"""Sections 4.2 to 4.3.2: sentiment classifiers and their top words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from yelp_pipeline.core.parallel import parallel_map
from yelp_pipeline.sentiment.explain import strongest_words
from yelp_pipeline.studies.data import StudyData, count_of
from yelp_pipeline.studies.figures import confusion, heatmap, panels
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, Plot, ReportTable
from yelp_pipeline.studies.thesis import classifiers
from yelp_pipeline.studies.thesis.classifiers import CLASSIFIERS, MAX_KERNEL_ROWS, TextSplit

TOP_WORDS = 20
LOGISTIC = ["Logistic regression, counts", "Logistic regression, TF-IDF"]
BAYES = ["Naive Bayes, counts", "Naive Bayes, TF-IDF"]


def on_one_split(study: StudyData) -> Iterator[Finding]:
    split = classifiers.seventy_thirty(study)
    _ = split.matrices  # Build them once, before the threads share them.
    results = dict(zip(CLASSIFIERS, parallel_map(split.classify, CLASSIFIERS), strict=True))
    results[OURS] = split.classify_by_default()
    predicted, actual = {name: each for name, (_, each) in results.items()}, split.test.positive

    learned = len(split.train.stars)
    available = len(study.inputs.reviews_with_text(None, study.whole.as_of))
    alphas = [results[name][0].best_params_["alpha"] for name in BAYES]
    note = (
        f"{count_of(learned + len(actual), available, 'reviews with text')}. The polynomial SVM "
        f"learns from {count_of(min(learned, MAX_KERNEL_ROWS), learned, 'rows')}. The search chose "
        f"alpha {alphas[0]:g} for counts and {alphas[1]:g} for TF-IDF; the thesis has 0.00001."
    )
    scores = {name: _scores(actual, each) for name, each in predicted.items()}
    yield ReportTable.beside_printed("thesis_split", {MEASURED: scores}, note)
    yield from _verdicts({name: (each == actual).astype(float) for name, each in predicted.items()})

    figure, axes = panels(len(predicted), 5, height=2.1)
    for panel, (name, each) in zip(axes, predicted.items(), strict=True):
        counts = confusion(actual.astype(int), each.astype(int), {0: "1-3", 1: "4-5"})
        heatmap(panel, counts, ",")
        panel.set_title(name, fontsize=9)
    yield Plot("confusion", "Table 3.2: each classifier's confusion matrix", figure)

    terms = np.array(study.inputs.tokens.words(split.terms))
    words = {}
    for name in LOGISTIC:
        ordered = terms[np.argsort(results[name][0].coef_[0], kind="stable")].tolist()
        words[name] = _word_row(ordered[::-1], ordered)
    strongest = strongest_words(results[OURS][0], split.train.documents, study.inputs.tokens)
    words[OURS] = _word_row(*([word for word, _ in side] for side in strongest.values()))
    yield ReportTable.beside_printed("thesis_words", {MEASURED: words})


def by_validation(study: StudyData) -> Iterator[Finding]:
    def score_fold(split: TextSplit) -> dict[tuple[str, str], float]:
        predicted = {name: split.classify(name)[1] for name in LOGISTIC + BAYES}
        predicted[OURS] = split.classify_by_default()[1]
        return {
            (name, metric): value
            for name, each in predicted.items()
            for metric, value in _scores(split.test.positive, each).items()
        }

    scores = pd.DataFrame(map(pd.Series, parallel_map(score_fold, classifiers.folds(study))))
    means = {name: scores[name].mean().to_dict() for name in scores.columns.unique(0)}
    note = "The same reviews as above."
    yield ReportTable.beside_printed("thesis_validation", {MEASURED: means}, note)
    by_fold = {
        f"{name}: {metric}": {str(fold + 1): value for fold, value in column.items()}
        for (name, metric), column in scores.items()
        if name not in LOGISTIC
    }
    yield ReportTable.beside_printed("thesis_folds", {MEASURED: by_fold})
    wins = int((scores[BAYES[0], "Accuracy"] > scores[BAYES[1], "Accuracy"]).sum())
    claim = "Naive Bayes does better on counts than on TF-IDF in every fold."
    yield Conclusion.that(claim, wins == len(scores), f"It does in {wins} of {len(scores)}.")


def _verdicts(correct: dict[str, np.ndarray]) -> Iterator[Conclusion]:
    claimed = LOGISTIC[1]
    runner_up = max(sorted(set(CLASSIFIERS) - {claimed}), key=lambda name: correct[name].mean())
    yield Conclusion.on_gains(
        "Logistic regression on TF-IDF is the best of the classifiers.",
        correct[claimed] - correct[runner_up],
        f"Its accuracy over the best of the others ({runner_up})",
    )
    for model in "Logistic regression", "Linear SVM", "Random forest":
        yield Conclusion.on_gains(
            f"{model} does better on TF-IDF than on counts.",
            correct[f"{model}, TF-IDF"] - correct[f"{model}, counts"],
            "Gain in accuracy",
        )
    best = max(CLASSIFIERS, key=lambda name: correct[name].mean())
    yield Conclusion.on_gains(
        "Ours: the default sentiment model beats the thesis's best classifier.",
        correct[OURS] - correct[best],
        f"Its accuracy over {best}",
    )


def _scores(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    return {"Accuracy": float(np.mean(actual == predicted)), "F1": f1_score(actual, predicted)}


def _word_row(positive: list[str], negative: list[str]) -> dict[str, str]:
    sides = {"Positive": positive, "Negative": negative}
    return {side: ", ".join(words[:TOP_WORDS]) for side, words in sides.items()}
