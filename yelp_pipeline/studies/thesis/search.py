"""Section 4.3.3: similar reviews, and what their stars say of a review's sentiment."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from yelp_pipeline.core.arrays import sample
from yelp_pipeline.restaurants.review_index import cosines, write_index
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.studies.data import StudyData, count_of
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, ReportTable, excerpt
from yelp_pipeline.studies.thesis.classifiers import seventy_thirty

VOTERS = 5
MAX_QUERIES = 1_000
THESIS, PRODUCT = "Cosine on 2,000 TF-IDF features", "Our review search"


def vote(study: StudyData) -> Iterator[Finding]:
    split, tokens = seventy_thirty(study), study.inputs.tokens
    queries = sample(np.arange(len(split.test.stars)), MAX_QUERIES)
    texts, actual = study.texts(split.test.reviews[queries]), split.test.positive[queries]
    train, test = split.matrices["TF-IDF"]
    nearest = {THESIS: top_voters((test[queries] @ train.T).toarray())}
    with TemporaryDirectory() as scratch:
        write_index(study.inputs, Path(scratch))
        found = [cosines(tokens, Path(scratch), text)[split.train.reviews] for text in texts]
    nearest[PRODUCT] = top_voters(np.stack(found))

    predicted = {name: votes_positive(split.train.stars[rows]) for name, rows in nearest.items()}
    predicted["Always positive"] = np.ones(len(queries), bool)
    predicted[OURS] = split.classify_by_default()[1][queries]
    rows = {
        name: {
            "Accuracy": np.mean(each == actual),
            "Falsely negative": np.mean(~each & actual),
            "Falsely positive": np.mean(each & ~actual),
        }
        for name, each in predicted.items()
    }
    tested = count_of(len(queries), len(split.test.stars), "test reviews")
    note = f"{tested}, among the training ones."
    yield ReportTable.beside_printed("thesis_vote", {MEASURED: rows}, note)
    yield Conclusion.on_gains(
        "The five most similar reviews predict a review's sentiment.",
        (predicted[THESIS] == actual).astype(float) - actual,
        "Their accuracy over always saying positive",
    )

    voters = nearest[THESIS][0]
    shown = zip(
        ["The review", *(f"Similar {rank + 1}" for rank in range(VOTERS))],
        [split.test.stars[queries[0]], *split.train.stars[voters]],
        [texts[0], *study.texts(split.train.reviews[voters])],
        strict=True,
    )
    example = {name: {"Stars": n, "Text": excerpt(text)} for name, n, text in shown}
    yield ReportTable.of("thesis_example", "Tables 4.11 and 4.12: an example", {MEASURED: example})


def top_voters(similarities: np.ndarray) -> np.ndarray:
    return np.argsort(-similarities, axis=1, kind="stable")[:, :VOTERS]


def votes_positive(stars: np.ndarray) -> np.ndarray:
    """Whether each row's mean reaches four stars."""
    return stars.mean(axis=1) >= LIKED_STARS
