"""Training every variant as a first `run` of one date would, and scoring it as the gate does."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from yelp_pipeline.backtest.request import Variants, Window
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.learning.inputs import StepInputs
from yelp_pipeline.recommend.lists.fill import ListRules
from yelp_pipeline.recommend.model import RecommenderModel
from yelp_pipeline.refresh.fingerprint import end_of_training
from yelp_pipeline.refresh.runner import inputs_for
from yelp_pipeline.registry.models import model_class
from yelp_pipeline.settings.recommenders import BASELINE
from yelp_pipeline.snapshot.tables import Snapshot

log = logging.getLogger(__name__)

# The sections of the settings that shape each of the other models. Ratings learn from sentiment.
TUNED_BY = {"sentiment": {"sentiment"}, "quality": {"quality"}, "rating": {"rating", "sentiment"}}


@dataclass
class ListScores:
    """One variant's lists of one date, with a value for each user who reviewed in the window."""

    ndcg: np.ndarray
    """0 for a user who is not scored."""
    disappointed: np.ndarray
    visits: np.ndarray
    metrics: dict[str, float]


@dataclass
class WindowScores:
    users: pd.DataFrame
    """`user_id`, `is_scored`, and the slices `date`, `metro` and `history`."""
    lists: dict[str, ListScores]
    """By variant, and last the baseline."""
    models: dict[str, dict[str, np.ndarray]]
    """The score of each held-out row by model and variant, for the models that differ."""


def score_window(variants: Variants, window: Window, whole: Snapshot) -> WindowScores:
    trained = {}
    for label, settings in variants.items():
        log.info("Training %s as of %s", label, window.as_of)
        trained[label] = inputs_for(settings, window.as_of, "gate_recommender")
    models = {label: trained_model(inputs) for label, inputs in trained.items()}
    # The first variant chooses the users and the possible hits for all, so the scores are paired.
    first, snapshot = next(iter(models.values())), next(iter(trained.values())).snapshot
    held_out = first.hold_out(snapshot, window.as_of, later_reviews(whole, window, snapshot))
    if not held_out.is_scored.any():
        raise PipelineError(
            f"From {window.as_of} up to {window.until}, no user with a list liked a restaurant "
            "that it could have held.",
            "Choose dates that are further apart, and further from the ends of the data.",
        )
    tables = {label: model.lists_of(held_out) for label, model in models.items()}
    tables[BASELINE] = first.popular_lists_of(held_out)
    categories, lists = first.builder.state.tables["catalogue"]["categories"], {}
    for label, table in tables.items():
        listed, ndcg = held_out.to_lists(table), np.zeros(len(held_out.users))
        ndcg[held_out.is_scored] = held_out.ndcg(listed)
        metrics = held_out.metrics(listed, categories)
        lists[label] = ListScores(ndcg, *held_out.disappointments(listed), metrics)
    users = pd.DataFrame(first.slices_of(held_out.users)).assign(
        user_id=first.builder.state.tables["users"]["user_id"].take(held_out.users).to_pandas(),
        is_scored=held_out.is_scored,
        date=str(window.as_of),
    )
    return WindowScores(users, lists, dict(score_other_models(trained)))


def trained_model(inputs: StepInputs) -> RecommenderModel:
    """Variants that differ only in the rules of a list share one trained model."""
    model = RecommenderModel.load(inputs.model_folder("recommender"))
    rules = ListRules.of(dict(inputs.settings.lists))
    return replace(model, builder=replace(model.builder, rules=rules))


def later_reviews(whole: Snapshot, window: Window, earlier: Snapshot) -> pd.DataFrame:
    """The window's reviews in the numbers of the earlier snapshot, where it knows both sides."""
    query = """SELECT user_id, business_id, stars
        FROM reviews JOIN users USING (user) JOIN restaurants USING (business)
        WHERE in_scope AND date >= ? AND date < ?"""
    with whole.connect() as source, earlier.connect() as target:
        target.register("later", source.execute(query, [window.as_of, window.until]).df())
        return target.sql("""SELECT user, business, stars
            FROM later JOIN users USING (user_id) JOIN restaurants USING (business_id)""").df()


def score_other_models(
    trained: dict[str, StepInputs],
) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """They are scored on the gate's own window: the held-out days just before the as-of date."""
    since = max(
        end_of_training(inputs.snapshot, inputs.settings.training.holdout_days)
        for inputs in trained.values()
    )
    for name, sections in TUNED_BY.items():
        distinct: dict[str, str] = {}
        for label, inputs in trained.items():
            distinct.setdefault(inputs.settings.model_dump_json(include=sections), label)
        if len(distinct) > 1:
            yield name, {label: _scores(name, trained[label], since) for label in distinct.values()}


def _scores(name: str, inputs: StepInputs, since: date) -> np.ndarray:
    return model_class(name).load(inputs.model_folder(name)).fitted.evaluate(inputs, since).scores
