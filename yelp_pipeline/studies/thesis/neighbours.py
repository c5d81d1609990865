"""Chapter 5: the item neighbourhood model, on its training rows and on later ones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from yelp_pipeline.evaluation.held_out import CUTOFF
from yelp_pipeline.learning.plots import BLUE, GREY
from yelp_pipeline.recommend.recommenders import item_neighbours
from yelp_pipeline.recommend.recommenders.item_neighbours import ItemKNN, ItemKNNParameters
from yelp_pipeline.recommend.recommenders.ratings import UserRatings
from yelp_pipeline.studies.data import StudyData
from yelp_pipeline.studies.figures import confusion, heatmap, panels
from yelp_pipeline.studies.findings import MEASURED, OURS, Conclusion, Finding, Plot, ReportTable
from yelp_pipeline.studies.held_out import HoldoutSet

MEANS = {"raw means": ItemKNNParameters(damping=0), "shrunk means": ItemKNNParameters()}
ORDERS = {
    "c x k, by mean stars": ItemKNNParameters(order="mean"),
    "c x k, by user-adjusted prediction": ItemKNNParameters(order="adjusted"),
}
THESIS, BASELINE = "Neighbours, raw means", "Baseline, raw means"
STARS = {stars: str(stars) for stars in range(1, 6)}


def predict_stars(study: StudyData) -> Iterator[Finding]:
    everything = UserRatings.before(study.inputs.snapshot, study.whole.as_of)
    seen = _predictions(everything, everything.users, everything.businesses)
    later = HoldoutSet.of(study)
    unseen = _predictions(study.earlier_ratings, *later.pairs)
    unseen[OURS] = later.default_stars

    on_training = {name: errors(each, everything.stars) for name, each in seen.items()}
    on_later = {
        name: errors(each, later.stars) | {"RMSE, unrounded": later.rmse(each)}
        for name, each in unseen.items()
    }
    note = (
        "Predictions are rounded to whole stars, as in the thesis. It measures on its training "
        f"rows, here all {len(everything.stars):,}. The later rows are {later.description}"
    )
    groups = {"Training rows": on_training, "Later rows": on_later}
    yield ReportTable.beside_printed("thesis_errors", groups, note)

    trained, tested = on_training[THESIS]["RMSE"], on_later[THESIS]["RMSE"]
    yield Conclusion.that(
        "The error on the training rows tells how well it predicts (taken as within a tenth).",
        tested <= 1.1 * trained,
        f"RMSE is {trained:.3f} on the training rows and {tested:.3f} on later ones.",
    )
    claim = "Similar restaurants improve on the bias baseline, on later rows."
    yield later.compare_errors(claim, unseen[THESIS], unseen[BASELINE])
    claim = "The thesis's model predicts later stars better than the overall mean."
    yield later.compare_errors(claim, unseen[THESIS], unseen["Overall mean"])
    runner_up = min(sorted(set(unseen) - {OURS}), key=lambda name: later.rmse(unseen[name]))
    claim = f"Ours: the default rating model beats the best of the others ({runner_up})."
    yield later.compare_errors(claim, unseen[OURS], unseen[runner_up])

    figure, axes = panels(4, 2)
    parts = {"Training rows": (seen, everything.stars), "Later rows": (unseen, later.stars)}
    for at, (title, (predicted, stars)) in enumerate(parts.items()):
        counts = confusion(stars, item_neighbours.whole_stars(predicted[THESIS]), STARS)
        axes[at].bar(np.arange(1, 6) - 0.2, counts.sum(axis=1), 0.4, label="Actual", color=GREY)
        axes[at].bar(np.arange(1, 6) + 0.2, counts.sum(axis=0), 0.4, label="Predicted", color=BLUE)
        axes[at].set(title=title, xlabel="Stars", ylabel="Reviews")
        axes[at].legend(frameon=False)
        heatmap(axes[at + 2], counts, ",")
    yield Plot("errors", "Figures 5.3 and 5.4: the thesis's predictions and the stars", figure)


def make_lists(study: StudyData) -> Iterator[Finding]:
    later = HoldoutSet.of(study)
    model = ItemKNN.fit(study.earlier_ratings, ItemKNNParameters())
    lists = {}
    for name, order in ORDERS.items():
        ordered = replace(model, parameters=order)
        lists[name] = later.lists(ordered.recommend(later.users, later.metros, CUTOFF))
    lists[OURS] = later.default_lists
    note = (
        f"The thesis does not measure these lists. c = {model.parameters.favourites}"
        f" and k = {model.parameters.neighbours}, with shrunk means. Tested on {later.description}"
    )
    rows = {name: later.list_metrics(each) for name, each in lists.items()}
    yield ReportTable.of("thesis_lists", "Section 5.2: top-10 lists", {MEASURED: rows}, note)
    by_mean, adjusted, ours = lists.values()
    yield later.compare_ndcg("The user-adjusted prediction gives better lists.", adjusted, by_mean)
    best = max(by_mean, adjusted, key=lambda each: later.visits.ndcg(each).mean())
    yield later.compare_ndcg("Ours: the default lists beat the thesis's better ones.", ours, best)


def errors(predicted: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    excess = item_neighbours.whole_stars(predicted) - actual.astype(float)
    return {
        "RMSE": float(np.mean(excess**2) ** 0.5),
        "Accuracy": float(np.mean(excess == 0)),
        "Too high": float(np.mean(excess > 0)),
        "Too low": float(np.mean(excess < 0)),
    }


def _predictions(
    ratings: UserRatings, users: np.ndarray, businesses: np.ndarray
) -> dict[str, np.ndarray]:
    found = {"Overall mean": np.full(len(users), ratings.stars.mean())}
    for means, parameters in MEANS.items():
        model = ItemKNN.fit(ratings, parameters)
        found[f"Baseline, {means}"] = model.baseline.stars(users, businesses).clip(1, 5)
        found[f"Neighbours, {means}"] = model.stars(users, businesses).clip(1, 5)
    return found
