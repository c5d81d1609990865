"""The graph. `yelp-pipeline run` and the DAG both run these steps, between planning, which cuts the
snapshot, and publishing."""

from functools import partial

from yelp_pipeline.steps import releasing, scoring, training
from yelp_pipeline.steps.work import Step

SNAPSHOT = "snapshot"


def model_steps(name: str, needs: tuple[str, ...], trains_on: tuple[str, ...] = ()) -> list[Step]:
    return [
        Step(
            f"train_{name}",
            partial(training.train, name),
            needs + trains_on,
            f"Train a {name} challenger, if one is due",
            partial(training.training_inputs, name),
        ),
        Step(
            f"gate_{name}",
            partial(training.gate, name),
            (f"train_{name}",),
            f"Choose the {name} model to serve",
            partial(training.gate_inputs, name),
        ),
    ]


# In an order that can run.
GRAPH = (
    Step("tokens", scoring.tokenize, (SNAPSHOT,), "Tokenise the reviews"),
    *model_steps("sentiment", ("tokens",)),
    *model_steps("quality", ("tokens",)),
    Step(
        "review_scores",
        scoring.score_reviews,
        ("gate_sentiment", "gate_quality"),
        "Score every review",
    ),
    *model_steps("rating", ("review_scores",)),
    Step(
        "profiler",
        training.train_profiler,
        ("tokens",),
        "Train topics, category groups and clusters, if they are due",
        partial(training.training_inputs, "recommender"),
    ),
    *model_steps("recommender", ("gate_rating",), trains_on=("profiler",)),
    Step("restaurants", scoring.describe, ("gate_recommender",), "Describe the restaurants"),
    Step("similarities", scoring.relate, ("gate_recommender",), "Find similar restaurants"),
    Step("popular", scoring.rank_popular, ("gate_recommender",), "Rank each metro's restaurants"),
    Step(
        "lists",
        scoring.make_lists,
        ("gate_recommender",),
        "Rank restaurants for each user",
        lambda plan: (plan.shards, plan.settings.lists),
        sharded=True,
    ),
    Step(
        "hindsight",
        releasing.look_back,
        (SNAPSHOT,),
        "Score earlier releases on the reviews since",
        lambda plan: plan.id,
    ),
    Step(
        "assemble",
        releasing.write_draft,
        ("restaurants", "similarities", "popular", "lists", "hindsight"),
        "Write the release's tables",
        lambda plan: plan.id,
    ),
    Step(
        "audit",
        releasing.audit_draft,
        ("assemble",),
        "Audit the release",
        lambda plan: (plan.settings.audit, plan.request.accept, plan.aside_reason),
    ),
)
STEPS = {step.name: step for step in GRAPH}
