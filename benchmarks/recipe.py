"""The whole job as it is usually written, on stock libraries with their usual settings."""

import time
from pathlib import Path


def usual_recipe(source: Path, out: Path) -> tuple[float, None]:
    """Imports are timed, as they are for our command."""
    start = time.perf_counter()
    import numpy as np
    import pandas as pd
    from gensim.corpora import Dictionary
    from gensim.models import LdaModel
    from gensim.parsing.preprocessing import STOPWORDS
    from gensim.utils import simple_preprocess
    from implicit.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from sklearn.cluster import KMeans
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import minmax_scale
    from textblob import TextBlob
    from threadpoolctl import threadpool_limits
    from xgboost import XGBClassifier

    places, reviews, users = (
        pd.read_json(next(source.glob(f"*{name}.json*")), lines=True)
        for name in ("business", "review", "user")
    )
    places = places[places["categories"].str.contains("Restaurants", na=False)]
    reviews = reviews[reviews["business_id"].isin(places["business_id"])]
    written = reviews.dropna(subset="text").reset_index(drop=True)

    terms = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(written["text"])
    sentiment = LogisticRegression(max_iter=1000).fit(terms, written["stars"] >= 4)
    written["sentiment"] = sentiment.predict_proba(terms)[:, 1]
    written["opinion"] = [TextBlob(text).polarity for text in written["text"]]

    authors = written[["user_id"]].merge(users, how="left").select_dtypes("number")
    features = authors.assign(stars=written["stars"], length=written["text"].str.len())
    quality = XGBClassifier(n_estimators=150, learning_rate=0.1, max_depth=10)
    written["quality"] = quality.fit(features, written["useful"] > 2).predict_proba(features)[:, 1]

    words = [[w for w in simple_preprocess(text) if w not in STOPWORDS] for text in written["text"]]
    dictionary = Dictionary(words)
    dictionary.filter_extremes()
    corpus = [dictionary.doc2bow(each) for each in words]
    lda = LdaModel(corpus, num_topics=12, id2word=dictionary, passes=2, random_state=0)
    weights = lda.inference(corpus)[0]
    shares = pd.DataFrame(weights / weights.sum(axis=1, keepdims=True))
    topics = shares.groupby(written["business_id"]).mean()
    described = topics.join(places.set_index("business_id")[["latitude", "longitude", "stars"]])
    clusters = KMeans(100, random_state=0).fit_predict(minmax_scale(described.to_numpy()))

    (rows, user_ids), (columns, place_ids) = map(
        pd.factorize, (reviews.user_id, reviews.business_id)
    )
    visits = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)))
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(64, regularization=100, alpha=10, random_state=0)
        als.fit(visits, show_progress=False)
        best, _ = als.recommend(np.arange(len(user_ids)), visits)

    out.mkdir(exist_ok=True)
    lists = {"user_id": user_ids.repeat(10), "business_id": place_ids[best.ravel()]}
    pd.DataFrame(lists).to_parquet(out / "recommendations.parquet")
    pd.DataFrame({"cluster": clusters}, described.index).to_parquet(out / "restaurants.parquet")
    written.drop(columns="text").to_parquet(out / "review_scores.parquet")
    return time.perf_counter() - start, None
