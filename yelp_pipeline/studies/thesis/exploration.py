"""Chapter 2 and section 4.1: what the data looks like."""

from collections.abc import Iterator

import numpy as np

from yelp_pipeline.core.arrays import sample
from yelp_pipeline.restaurants.pearson import centred_ratings
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.studies.data import StudyData, require
from yelp_pipeline.studies.figures import bars, histogram, panels
from yelp_pipeline.studies.findings import Conclusion, Finding, Plot, ReportTable

MAX_PAIRED = 3_000


def explore(study: StudyData) -> Iterator[Finding]:
    reviews, scope = study.reviews, study.settings.scope
    users, businesses, stars = (reviews[name].to_numpy() for name in ("user", "business", "stars"))
    centred = centred_ratings(users, businesses, stars, study.inputs.snapshot.restaurant_count)
    paired = centred[:, sample(np.arange(centred.shape[1]), MAX_PAIRED)]
    paired.data[:] = 1
    support = (paired.T @ paired).toarray()[np.triu_indices(paired.shape[1], 1)]
    sizes = {
        "Reviews": len(reviews),
        "Restaurants": reviews["business"].nunique(),
        "Users": reviews["user"].nunique(),
        "Least reviews per user": scope.min_user_reviews,
        "Least reviews per restaurant": scope.min_restaurant_reviews,
        "Mean common reviewers of a pair": support.sum() / max(len(support), 1),
    }
    sampled = f"Pairs are among a sample of {MAX_PAIRED:,} restaurants."
    note = sampled if paired.shape != centred.shape else ""
    yield ReportTable.of_values("thesis_scope", sizes, note)
    positive = np.mean(stars >= LIKED_STARS)
    claim = "Nearly three quarters of the reviews give 4 or 5 stars (taken as 70% to 80%)."
    yield Conclusion.that(claim, 0.7 <= positive <= 0.8, f"{positive:.1%} do.")

    figure, axes = panels(2)
    years = study.whole.reviews.query("in_scope")["date"].dt.year
    bars(axes[0], years, "Year, before the scope is narrowed")
    bars(axes[1], stars, "Stars")
    yield Plot("reviews", "Figures 2.1 and 2.2: reviews by year and by stars", figure)

    figure, axes = panels(4)
    for at, (column, name) in enumerate((("business", "Restaurants"), ("user", "Users"))):
        histogram(axes[2 * at], reviews.groupby(column)["stars"].mean(), "Mean stars", name)
        histogram(axes[2 * at + 1], reviews.groupby(column).size(), "Reviews", name, log=True)
    yield Plot("averages", "Figure 2.3: mean stars and reviews per restaurant and user", figure)

    figure, axes = panels(2)
    histogram(axes[0], centred.data, "Stars less the user's mean", "Reviews")
    histogram(axes[1], support, "Common reviewers", "Pairs of restaurants", log=len(support) > 0)
    yield Plot("support", "Figures 5.1 and 5.2: users' preferences, and common reviewers", figure)
    yield from _text_lengths(study)


def _text_lengths(study: StudyData) -> Iterator[Finding]:
    query = "SELECT stars, length(text) AS size FROM texts JOIN reviews USING (review)"
    rows = study.inputs.snapshot.connect().sql(f"{query} WHERE in_scope ORDER BY review").df()
    require(len(rows), 2, "reviews with text")
    sizes = rows["size"]
    summary = {"Count": len(sizes), "Mean": sizes.mean(), "Standard deviation": sizes.std()}
    shares = {"Least": 0, "25%": 0.25, "50%": 0.5, "75%": 0.75, "93.3%": 0.933, "Most": 1}
    summary |= {name: int(sizes.quantile(share)) for name, share in shares.items()}
    note = "The thesis calls these words, but its figures are characters."
    yield ReportTable.of_values("thesis_text_length", summary, note)

    figure, axes = panels(2)
    histogram(axes[0], sizes, "Characters", "Reviews")
    for stars, some in sizes.groupby(rows["stars"]):
        axes[1].hist(
            some, 30, range=(0, sizes.max()), density=True, histtype="step", label=str(stars)
        )
    axes[1].set(xlabel="Characters", ylabel="Density")
    axes[1].legend(title="Stars", frameon=False)
    yield Plot("lengths", "Figures 4.1 and 4.2: text length, overall and by stars", figure)
