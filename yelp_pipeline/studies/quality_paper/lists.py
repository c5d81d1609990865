"""Sections 5.3 and 6.1: lists from content pools of three sizes, beside a general list."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yelp_pipeline.evaluation import ranking
from yelp_pipeline.evaluation.held_out import CUTOFF
from yelp_pipeline.recommend.recommenders.quality_hybrid import model as hybrid
from yelp_pipeline.restaurants.content import content_neighbours
from yelp_pipeline.studies.data import StudyData, require
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, ReportTable
from yelp_pipeline.studies.held_out import HoldoutSet
from yelp_pipeline.studies.quality_paper.hybrid import PAPER, training_data
from yelp_pipeline.studies.quality_paper.profiles import best_clusters

POOLS = (30, 60, 90)
GENERAL = "General baseline"
# Yelp shows 4.75 stars as 5.
TOP_STARS, MANY_REVIEWS = 4.75, 50
# The paper's general lists overlap by 0.244, which implies a shortlist of about this size.
MIN_SHORTLIST = 40


def by_pool_size(study: StudyData) -> Iterator[Finding]:
    later, history = HoldoutSet.of(study), training_data(study)
    options = replace(PAPER, restaurant_offsets=True)
    estimator = history.fit(best_clusters(study)["K-means"], options)
    similar = content_neighbours(study.earlier, study.split, max(POOLS) + hybrid.SPARE_NEIGHBOURS)
    best, qualified = shortlist(study.earlier.snapshot.reviews.query("in_scope"))
    require(len(best), CUTOFF, "restaurants")
    drawn = np.random.default_rng(0).permuted(np.tile(best, (len(later.users), 1)), axis=1)
    lists = {GENERAL: drawn[:, :CUTOFF]}
    for size in POOLS:
        sized = replace(estimator, options=replace(options, pool_size=size))
        model = hybrid.QualityHybrid(sized, history.ratings, similar)
        ranked = model.recommend(later.users, later.metros, CUTOFF)
        lists[f"Pool of {size}"] = later.lists(ranked)
    lists[OURS] = later.default_lists

    rows = {name: later.list_metrics(each) for name, each in lists.items()}
    note = (
        f'Tested on {later.description} List overlap is the paper\'s "personalization": lower is '
        "more personal. Diversity is the mean of 1 - cosine over pairs, by category, so its "
        f"scale is not the paper's. {qualified} restaurants have 5 stars and over {MANY_REVIEWS} "
        f"reviews; the general lists are drawn from the {len(best)} best. Pools are ordered with "
        f"Table 5's K-means and restaurant offsets, learned from {history.description}."
    )
    yield ReportTable.beside_printed("quality_lists", {MEASURED: rows}, note)
    yield from _verdicts(later, lists, pd.DataFrame(rows).T)
    yield _example(study, later, lists[f"Pool of {PAPER.pool_size}"])


def shortlist(reviews: pd.DataFrame) -> tuple[np.ndarray, int]:
    """The best rated of the much-reviewed restaurants, and how many meet the paper's rule."""
    places = reviews.groupby("business")["stars"].agg(["mean", "size"])
    places["known"] = places["size"] > MANY_REVIEWS
    qualified = int((places["known"] & (places["mean"] >= TOP_STARS)).sum())
    ordered = places.sort_values(["known", "mean", "size", "business"], ascending=False)
    return ordered.index.to_numpy()[: max(qualified, MIN_SHORTLIST)], qualified


def _verdicts(
    later: HoldoutSet, lists: dict[str, np.ndarray], rows: pd.DataFrame
) -> Iterator[Conclusion]:
    pools = rows.loc[[f"Pool of {size}" for size in POOLS]]
    general, overall = rows.loc[GENERAL], later.stars.mean()

    def shown(measure: str) -> str:
        each = ", ".join(f"{value:.3f}" for value in pools[measure])
        return f"{measure} is {each} for the pools and {general[measure]:.3f} for general lists."

    yield Conclusion.on_gains(
        "Users rate a recommended restaurant above the average later visit.",
        ranking.satisfaction(lists[f"Pool of {PAPER.pool_size}"], later.visits.stars) - overall,
        f"Stars above {overall:.2f}, with a pool of {PAPER.pool_size}",
    )
    evidence = f"{shown('List overlap')} {shown('Coverage')}"
    yield Conclusion.that(
        "The lists are more personal than the general ones, and cover more.",
        (pools["List overlap"] < general["List overlap"]).all()
        and (pools["Coverage"] > general["Coverage"]).all(),
        evidence,
    )
    yield Conclusion.that(
        "A smaller pool is more personal, and covers more.",
        (np.diff(pools["List overlap"]) > 0).all() and (np.diff(pools["Coverage"]) < 0).all(),
        evidence,
    )
    less_diverse = (pools["Diversity"] < general["Diversity"]).all()
    claim = "The lists are less diverse than the general ones."
    yield Conclusion.that(claim, less_diverse, shown("Diversity"))
    best = pools[f"NDCG@{CUTOFF}"].idxmax()
    claim = f"Ours: the default lists beat the paper's best ({best.lower()})."
    yield later.compare_ndcg(claim, lists[OURS], lists[best])


def _example(study: StudyData, later: HoldoutSet, lists: np.ndarray) -> ReportTable:
    """The first user with a list, whether or not they went on to visit any of it."""
    at = int((lists[:, 0] >= 0).argmax())
    row, restaurants = slice(at, at + 1), study.earlier.snapshot.restaurants
    seed = study.earlier_ratings.favourites(later.users[row], later.metros[row], 1)
    given = ranking.values_at(lists[row], later.visits.stars[row])[0]
    shown = [("Favourite", each.business, each.stars) for each in seed.itertuples()]
    shown += [(f"Rank {rank + 1}", each, given[rank]) for rank, each in enumerate(lists[at])]
    rows = {
        label: {
            "Restaurant": restaurants["name"][business],
            "Categories": ", ".join(restaurants["categories"][business]),
            "User's stars": int(stars) or None,
        }
        for label, business, stars in shown
        if business >= 0
    }
    return ReportTable.of("quality_example", "Figures 12 and 13: one user's list", {MEASURED: rows})
