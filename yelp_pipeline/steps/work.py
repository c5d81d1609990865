"""What a step is, and what it is handed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.steps.plan import Plan

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs


@dataclass(frozen=True)
class Work:
    plan: Plan
    inputs: "StepInputs"
    """The outputs of every step that this one needs, directly or not."""
    key: str
    folder: Path
    """Where to write."""
    shard: int = 0


@dataclass(frozen=True)
class Step:
    name: str
    function: Callable[[Work], None]
    needs: tuple[str, ...]
    summary: str
    reads: Callable[[Plan], object] = lambda plan: None
    """What it uses of the plan. With the code and the steps it needs, this names its output."""
    sharded: bool = False
