"""The sentiment, quality and rating models beside their peers, on Phoenix's standard split."""

import io
import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import STANDARD_SPLIT, Bench, Row, timed, timed_command
from yelp_pipeline.core import sql

# What the pipeline may read of a review. The votes, which are the label, are withheld.
REVIEW_FIELDS = ["review_id", "user_id", "business_id", "stars", "date", "text"]
STRUCTURE = ["length", "exclamations", "stars"]
USER_TOTALS = ["user_useful", "user_reviews", "user_stars", "user_useful_per_review"]
SPEED_RUNS = 3


def accuracy(bench: Bench) -> Iterator[Row]:
    earlier, later = split(bench.phoenix)
    yield sentiment_row(bench, earlier.dropna(subset="text"), later.dropna(subset="text"))
    yield quality_row(bench, earlier, later)
    known = later["user_id"].isin(earlier["user_id"])
    yield rating_row(
        bench, earlier, later[known & later["business_id"].isin(earlier["business_id"])]
    )


def speed(bench: Bench) -> Iterator[Row]:
    # The first run of ours may have to compile its kernels, so each side gets its best of a few.
    runs = [
        (timed(our_sentiment, bench.phoenix), timed(fasttext_sentiment, bench.phoenix, bench.work))
        for _ in range(SPEED_RUNS)
    ]
    ours, peer = (min(side, key=lambda run: run.seconds) for side in zip(*runs, strict=True))
    ratio = peer.seconds / ours.seconds
    yield Row(
        "Sentiment on Phoenix, raw text to scores, with training",
        f"{ours}, accuracy {ours.result:.4f} ({ratio:.1f} times faster)",
        f"fastText with bigrams: {peer}, accuracy {peer.result:.4f}",
        "2 times faster, more accurate",
        ratio >= 2 and ours.result > peer.result,
    )


def split(phoenix: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The restaurant reviews before the split and from it on, read without the pipeline."""
    review, business, user = (
        f"read_json({sql.exact_path(phoenix / f'yelp_academic_dataset_{table}.json.gz')})"
        for table in ("review", "business", "user")
    )
    query = f"""
        SELECT
            review_id, user_id, business_id, r.stars, date::VARCHAR AS date, text,
            r.stars >= 4 AS positive, r.useful > 2 AS high_quality,
            length(text) AS length, length(text) - length(replace(text, '!', '')) AS exclamations,
            u.useful AS user_useful, u.review_count AS user_reviews, average_stars AS user_stars,
            u.useful / greatest(u.review_count, 1) AS user_useful_per_review
        FROM {review} AS r JOIN {business} USING (business_id) LEFT JOIN {user} AS u USING (user_id)
        WHERE list_contains(string_split(categories, ', '), 'Restaurants')
        ORDER BY date, review_id"""
    reviews = sql.connect().sql(query).df()
    earlier = reviews["date"] < str(STANDARD_SPLIT)
    return reviews[earlier], reviews[~earlier]


def predict(bench: Bench, model: str, rows: pd.DataFrame) -> pd.DataFrame:
    home, path = bench.phoenix_home, bench.work / f"{model}.jsonl"
    rows.to_json(path, orient="records", lines=True)
    answers = timed_command("predict", model, path, "--home", home).result
    return pd.read_json(io.StringIO(answers), lines=True)


def sentiment_row(bench: Bench, earlier: pd.DataFrame, later: pd.DataFrame) -> Row:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    def peer(vectoriser: TfidfVectorizer, strength: float) -> float:
        model = make_pipeline(vectoriser, LogisticRegression(C=strength, solver="liblinear"))
        return model.fit(earlier["text"], earlier["positive"]).score(
            later["text"], later["positive"]
        )

    said = predict(bench, "sentiment", later[["text"]])["positive_probability"].to_numpy() > 0.5
    ours = float(np.mean(said == later["positive"]))
    bigrams = peer(TfidfVectorizer(ngram_range=(1, 2), min_df=3, sublinear_tf=True), 10)
    thesis = peer(TfidfVectorizer(max_features=2000, stop_words="english"), 1)
    peers = f"scikit-learn 1-2-grams {bigrams:.4f}; the thesis's recipe {thesis:.4f}"
    return Row(
        f"Sentiment accuracy, {len(later):,} texts", f"{ours:.4f}", peers, "0.908", ours >= 0.908
    )


def quality_row(bench: Bench, earlier: pd.DataFrame, later: pd.DataFrame) -> Row:
    from sklearn.metrics import roc_auc_score
    from xgboost import XGBClassifier

    def peer(columns: list[str]) -> float:
        model = XGBClassifier(n_estimators=150, learning_rate=0.1, max_depth=4)
        model.fit(earlier[columns], earlier["high_quality"])
        return roc_auc_score(later["high_quality"], model.predict_proba(later[columns])[:, 1])

    ours = roc_auc_score(
        later["high_quality"], predict(bench, "quality", later[REVIEW_FIELDS])["quality"]
    )
    peers = (
        f"length, exclamation marks and stars {peer(STRUCTURE):.4f}; "
        f"with user totals that leak the label {peer(STRUCTURE + USER_TOTALS):.4f}"
    )
    return Row(f"Quality AUC, {len(later):,} reviews", f"{ours:.4f}", peers, "0.83", ours >= 0.83)


def rating_row(bench: Bench, earlier: pd.DataFrame, later: pd.DataFrame) -> Row:
    from surprise import SVD, AlgoBase, BaselineOnly, Dataset, Reader

    pairs, ratings = later[["user_id", "business_id"]], earlier[["user_id", "business_id", "stars"]]
    training = Dataset.load_from_df(ratings, Reader(rating_scale=(1, 5))).build_full_trainset()

    def rmse(predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - later["stars"].to_numpy()) ** 2)))

    def peer(model: AlgoBase) -> float:
        model.fit(training)
        return rmse(np.array([model.predict(*pair).est for pair in pairs.to_numpy()]))

    ours = rmse(predict(bench, "rating", pairs)["predicted_stars"].to_numpy())
    biases = peer(BaselineOnly(verbose=False))
    svd = peer(SVD(n_factors=20, reg_all=0.1, random_state=0))
    peers = (
        f"Surprise's biases {biases:.4f} and SVD {svd:.4f}; mean {rmse(training.global_mean):.4f}"
    )
    return Row(f"Rating RMSE, {len(later):,} pairs", f"{ours:.4f}", peers, "1.092", ours <= 1.092)


def our_sentiment(phoenix: Path) -> tuple[float, float]:
    import sklearn.linear_model  # noqa: F401 (imports are not timed on either side)

    from yelp_pipeline.sentiment.classifier import SentimentClassifier
    from yelp_pipeline.settings import Settings
    from yelp_pipeline.text.tokens import tokenize

    Settings().apply_limits()
    earlier, later = (rows.dropna(subset="text") for rows in split(phoenix))
    stars, in_scope = earlier["stars"].to_numpy(), np.ones(len(earlier), bool)
    start = time.perf_counter()
    reader = SentimentClassifier.fit(tokenize(earlier["text"]), stars, in_scope)
    said = reader.predict(tokenize(later["text"]))[:, 0] > 0.5
    return time.perf_counter() - start, float(np.mean(said == later["positive"]))


def fasttext_sentiment(phoenix: Path, work: Path) -> tuple[float, float]:
    """With the preparation that its tutorial gives: lower case, and punctuation set apart."""
    import fasttext

    def prepared(texts: pd.Series) -> pd.Series:
        spaced = texts.str.lower().str.replace(r"([.!?,'/()])", r" \1 ", regex=True)
        return spaced.str.replace("\n", " ")

    earlier, later = (rows.dropna(subset="text") for rows in split(phoenix))
    earlier, path = earlier.sample(frac=1, random_state=0), work / "fasttext.txt"
    start = time.perf_counter()
    lines = "__label__" + earlier["positive"].astype(str) + " " + prepared(earlier["text"])
    path.write_text("\n".join(lines), encoding="utf-8")
    options = {"wordNgrams": 2, "dim": 10, "lr": 0.2, "thread": os.cpu_count(), "verbose": 0}
    labels, _ = fasttext.train_supervised(str(path), **options).predict(
        list(prepared(later["text"]))
    )
    said = np.array(labels).ravel() == "__label__True"
    return time.perf_counter() - start, float(np.mean(said == later["positive"]))
