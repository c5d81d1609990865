"""Outputs are named by their inputs: the code, what a step reads of the plan, and what it needs."""

from pathlib import Path

from yelp_pipeline.core.files import digest
from yelp_pipeline.steps import GRAPH, SNAPSHOT, STEPS
from yelp_pipeline.steps.plan import Plan


def keys(plan: Plan) -> dict[str, str]:
    # The snapshot's key covers the data and the code, and every step descends from it.
    found = {SNAPSHOT: plan.snapshot_key}
    for step in GRAPH:
        found[step.name] = digest(step.name, step.reads(plan), [found[each] for each in step.needs])
    return found


def outputs(plan: Plan) -> dict[str, dict[str, Path]]:
    """Each step's folders by label: its own name, or one numbered name for each shard."""

    def labels(name: str) -> list[str]:
        is_sharded = name in STEPS and STEPS[name].sharded
        return [f"{name}_{shard:03}" for shard in range(plan.shards)] if is_sharded else [name]

    return {
        name: {label: plan.home.outputs / f"{label}-{key}" for label in labels(name)}
        for name, key in keys(plan).items()
    }


def output_of(plan: Plan, name: str, shard: int = 0) -> Path:
    return list(outputs(plan)[name].values())[shard]


def inputs_of(plan: Plan, name: str) -> dict[str, Path]:
    """The outputs of all that the step needs, directly or not."""
    needed = ancestors(name)
    steps = (folders for step, folders in outputs(plan).items() if step in needed)
    return {label: folder for folders in steps for label, folder in folders.items()}


def ancestors(name: str) -> set[str]:
    needs = STEPS[name].needs if name in STEPS else ()
    return set(needs).union(*map(ancestors, needs))
