"""Sections 3 and 4.1: what the data looks like, and what sets much-voted reviews apart."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_auc_score

from yelp_pipeline.core.arrays import sample
from yelp_pipeline.learning.plots import BLUE, GREY
from yelp_pipeline.quality.running_totals import HIGH_QUALITY_VOTES
from yelp_pipeline.recommend.recommenders.quality_hybrid.signals import polarity, quantile_match
from yelp_pipeline.studies.data import StudyData, require
from yelp_pipeline.studies.figures import bars, cloud, heatmap, panels
from yelp_pipeline.studies.findings import MEASURED, Conclusion, Finding, Plot, ReportTable, excerpt
from yelp_pipeline.studies.quality_paper.features import PARTS_OF_SPEECH, features_of, labelled
from yelp_pipeline.studies.terms import commonest_terms, term_counts

MAX_VOTES_SHOWN = 15
OPINION_SAMPLE = 1_000
CLASSES = {"Low quality": (False, GREY), "High quality": (True, BLUE)}


def explore(study: StudyData) -> Iterator[Finding]:
    reviews, restaurants = study.reviews, study.inputs.snapshot.restaurants
    sizes = {"Reviews": len(reviews)}
    for name, year in ("Training", study.test_year - 1), ("Test", study.test_year):
        high = reviews["votes"].loc[labelled(study, year)] >= HIGH_QUALITY_VOTES
        sizes[f"{name} year, low quality"] = int((~high).sum())
        sizes[f"{name} year, high quality"] = int(high.sum())
    note = f"The years are {study.test_year - 1} and {study.test_year}; the paper's, 2018 and 2019."
    yield ReportTable.of_values("quality_scope", sizes, note)
    shares = reviews["stars"].value_counts(normalize=True)
    evidence = f"The commonest is {shares.idxmax()} stars, with {shares.max():.1%}."
    yield Conclusion.that("Five stars is the commonest rating.", shares.idxmax() == 5, evidence)

    figure, axes = panels(3)
    axes[0].scatter(restaurants["longitude"], restaurants["latitude"], 2, BLUE, alpha=0.4)
    axes[0].set(xlabel="Longitude", ylabel="Latitude")
    axes[0].ticklabel_format(useOffset=False)
    axes[0].locator_params(nbins=4)
    bars(axes[1], reviews["stars"], "Stars")
    halves = (reviews.groupby("business")["stars"].mean() * 2).round() / 2
    bars(axes[2], halves, "Mean stars, to the half", "Restaurants")
    yield Plot("places", "Figures 2 and 3: where the restaurants are, and their stars", figure)

    votes = reviews["votes"].dropna()
    require(len(votes), 1, "reviews with votes")
    few = (votes < HIGH_QUALITY_VOTES).mean()
    claim = "Close to 80% of reviews have at most two votes (taken as 70% to 90%)."
    yield Conclusion.that(claim, 0.7 <= few <= 0.9, f"{few:.1%} do.")
    figure, axes = panels(2)
    bars(axes[0], votes.clip(upper=MAX_VOTES_SHOWN), f"Votes, with {MAX_VOTES_SHOWN} for more")
    axes[1].plot(votes.value_counts(normalize=True).sort_index().cumsum(), "o-", color=BLUE)
    axes[1].set(xlabel="Votes", ylabel="Share with at most so many", xlim=(-1, MAX_VOTES_SHOWN))
    yield Plot("votes", "Figure 4: votes on reviews", figure)


def compare_reviews(study: StudyData) -> Iterator[Finding]:
    features = features_of(study)
    statistics, is_high = features.text_statistics, features.is_high
    columns = features.without_categories.astype(float)
    columns = columns.join(statistics[["words", "vader"]]).assign(**{"high quality": is_high})
    columns = columns.loc[:, columns.nunique() > 1]
    figure, [panel] = panels(1, height=2.5 + 0.18 * columns.shape[1])
    heatmap(panel, columns.corr(), cmap="RdBu", vmin=-1, vmax=1)
    panel.set_xticks(panel.get_xticks(), columns.columns, rotation=40, ha="right")
    yield Plot("correlation", "Figure 5: correlations, with the export-day totals", figure)

    figure, axes = panels(2)
    for panel, (name, (label, _)) in zip(axes, CLASSES.items(), strict=True):
        documents = features.documents.take(np.flatnonzero(is_high == label))
        terms = commonest_terms(documents, 100)
        require(len(terms), 1, "words other than stop words")
        times = term_counts(documents, terms).sum(axis=0)
        cloud(panel, dict(zip(study.inputs.tokens.words(terms), times, strict=True)), name, 480)
    yield Plot("words", "Figure 6: the commonest words of each class", figure)

    figure, axes = panels(2)
    parts = statistics[list(PARTS_OF_SPEECH)].groupby(is_high).mean()
    for name, (label, colour) in CLASSES.items():
        axes[0].barh(np.arange(parts.shape[1]) + 0.4 * label, parts.loc[label], 0.4, color=colour)
        scores = statistics["vader"][is_high == label]
        axes[1].hist(
            scores, 30, range=(-1, 1), density=True, histtype="step", color=colour, label=name
        )
    axes[0].set_yticks(np.arange(parts.shape[1]) + 0.2, parts.columns)
    axes[0].set(xlabel="Share of the words")
    axes[1].set(xlabel="VADER's compound score", ylabel="Density")
    axes[1].legend(frameon=False)
    yield Plot("syntax", "Figures 7 and 8: parts of speech, and sentiment", figure)

    gaps = parts.diff().abs().max()
    yield Conclusion.that(
        "High- and low-quality reviews use the parts of speech alike (within one point).",
        gaps.max() <= 0.01,
        f"The widest gap is {100 * gaps.max():.1f} points, in {gaps.idxmax()}.",
    )
    alone = roc_auc_score(is_high, statistics["vader"])
    yield Conclusion.that(
        "High- and low-quality reviews have similar sentiment (AUC within 0.05 of chance).",
        abs(alone - 0.5) <= 0.05,
        f"VADER's score alone has an AUC of {alone:.3f}.",
    )
    yield _opinions(study, sample(features.reviews, OPINION_SAMPLE))


def _opinions(study: StudyData, reviews: np.ndarray) -> ReportTable:
    stars = study.reviews["stars"].loc[reviews].to_numpy()
    opinions = quantile_match(polarity(study.inputs.snapshot, reviews), stars)
    rows = {}
    differences = {"Text kinder than the stars": opinions > stars, "Text harsher": opinions < stars}
    for name, chosen in differences.items():
        rows[name] = {"Share": chosen.mean()}
        for at in np.flatnonzero(chosen)[:1]:
            example = excerpt(study.texts(reviews[[at]])[0])
            rows[name] |= {"Stars": stars[at], "Opinion": int(opinions[at]), "Example": example}
    note = f"TextBlob's polarity, rescaled to the stars, on a sample of {len(reviews):,} reviews."
    title = "Table 6: stars and opinions differ"
    return ReportTable.of("quality_opinions", title, {MEASURED: rows}, note)
