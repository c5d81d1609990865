"""The graph of a refresh. `yelp-pipeline run` and the DAG both run these steps.

Planning comes before them and writes the snapshot, and publishing comes after them.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from yelp_pipeline.core.files import digest
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.refresh.steps import StepContext, releasing, scoring, training

SNAPSHOT = "snapshot"
TEXTS = (SNAPSHOT, "tokens")
SCORED_TEXTS = (*TEXTS, "review_scores")
TEXT_MODELS = ("gate_sentiment", "gate_quality")


@dataclass(frozen=True)
class Step:
    name: str
    function: Callable[[StepContext], None]
    needs: tuple[str, ...]
    """The steps whose outputs it reads."""
    summary: str
    reads: Callable[[Plan], object] = lambda plan: None
    """What it uses of the plan. A change in this, the code or a needed step makes it run again."""
    sharded: bool = False


def model_steps(
    name: str, needs: tuple[str, ...], trained_with: tuple[str, ...] = ()
) -> list[Step]:
    """`trained_with` are the gates of the models that scored its training data."""
    return [
        Step(
            f"train_{name}",
            partial(training.train, name),
            needs,
            f"Train a {name} challenger, if one is due",
            partial(training.training_inputs, name),
        ),
        Step(
            f"gate_{name}",
            partial(training.gate, name),
            (*needs, *trained_with, f"train_{name}"),
            f"Choose the {name} model to serve",
            training.gate_inputs,
        ),
    ]


# The steps are in an order that can run. Airflow shows each group as a task group.
GROUPS = {
    "review_models": [
        Step("tokens", scoring.tokenize, (SNAPSHOT,), "Tokenise the reviews"),
        *model_steps("sentiment", TEXTS),
        *model_steps("quality", TEXTS),
        Step("review_scores", scoring.score_reviews, (*TEXTS, *TEXT_MODELS), "Score every review"),
        Step(
            "opinions",
            scoring.mine_opinions,
            (*SCORED_TEXTS, "gate_sentiment"),
            "Find each restaurant's dishes and aspect scores",
        ),
    ],
    "rating_model": model_steps("rating", (SNAPSHOT, "review_scores"), TEXT_MODELS),
    "recommender_model": [
        Step(
            "profiler",
            training.train_profiler,
            TEXTS,
            "Train topics, category groups and clusters, if they are due",
            partial(training.training_inputs, "recommender"),
        ),
        *model_steps(
            "recommender", (*SCORED_TEXTS, "opinions", "gate_rating", "profiler"), TEXT_MODELS
        ),
    ],
    "tables": [
        Step(
            "restaurants",
            scoring.describe_restaurants,
            (*SCORED_TEXTS, "gate_recommender"),
            "Describe the restaurants",
        ),
        Step(
            "similarities",
            scoring.find_similar,
            (*TEXTS, "gate_sentiment", "gate_recommender"),
            "Find similar restaurants",
        ),
        Step(
            "popular", scoring.rank_popular, ("gate_recommender",), "Rank each metro's restaurants"
        ),
        Step(
            "carry",
            scoring.find_unchanged,
            (SNAPSHOT, "gate_recommender", "gate_rating"),
            "Find the users who may keep their lists",
            lambda plan: plan.id,
        ),
        Step(
            "lists",
            scoring.make_lists,
            (SNAPSHOT, "gate_recommender", "gate_rating", "carry"),
            "Rank restaurants for each user",
            lambda plan: (plan.shards, plan.settings.lists),
            sharded=True,
        ),
    ],
}
GROUPS["release"] = [
    Step(
        "backtest",
        releasing.backtest,
        (SNAPSHOT,),
        "Score earlier releases on the reviews since",
        lambda plan: plan.id,
    ),
    Step(
        "assemble",
        releasing.assemble,
        # A release keeps all of these, for its look-ups and variants.
        (
            *SCORED_TEXTS,
            *(*TEXT_MODELS, "gate_rating", "gate_recommender"),
            *(step.name for step in GROUPS["tables"]),
            "opinions",
            "backtest",
        ),
        "Write the release's tables",
        lambda plan: plan.id,
    ),
    Step(
        "audit",
        releasing.audit,
        ("assemble",),
        "Audit the release",
        lambda plan: (plan.settings.audit, plan.request.accept, plan.on_request_reason),
    ),
]
STEPS = {step.name: step for group in GROUPS.values() for step in group}


@cache
def ancestors(name: str) -> set[str]:
    """Every step that must run before this one."""
    needs = STEPS[name].needs if name in STEPS else ()
    return set(needs).union(*map(ancestors, needs))


def levels(names: Collection[str]) -> list[list[str]]:
    """These steps in groups, each of which needs only the groups before it."""
    depths = {SNAPSHOT: 0}
    for step in STEPS.values():
        depths[step.name] = 1 + max(depths[each] for each in step.needs)
    ordered = sorted((name for name in STEPS if name in names), key=depths.__getitem__)
    return [list(level) for _, level in groupby(ordered, depths.__getitem__)]


def output_folders(plan: Plan, names: Collection[str] = (SNAPSHOT, *STEPS)) -> dict[str, Path]:
    """The steps' outputs by name. A sharded step has one for each shard, such as `lists_000`.

    A folder's name holds a digest of its step's inputs, so a finished output is never built twice.
    """
    # The snapshot's key covers the data and the code, and every step descends from it.
    keys = {SNAPSHOT: plan.snapshot_key}
    for step in STEPS.values():
        keys[step.name] = digest(step.name, step.reads(plan), [keys[each] for each in step.needs])
    folders: dict[str, Path] = {}
    for name in names:
        is_sharded = name in STEPS and STEPS[name].sharded
        labels = [f"{name}_{shard:03}" for shard in range(plan.shards)] if is_sharded else [name]
        folders |= {label: plan.home.outputs / f"{label}-{keys[name]}" for label in labels}
    return folders


def output_of(plan: Plan, name: str, shard: int = 0) -> Path:
    return list(output_folders(plan, [name]).values())[shard]
