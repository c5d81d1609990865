"""The steps of a refresh. Each is a function that takes a `StepContext` and fills its folder.

A step imports its libraries when it runs, so that parsing a DAG imports none of them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.refresh.plan import Plan

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs


@dataclass(frozen=True)
class StepContext:
    plan: Plan
    inputs: "StepInputs"
    """The outputs of the steps that this one declares in its `needs`, and of no others."""
    key: str
    """The name of the output, which is a digest of everything that it depends on."""
    folder: Path
    """The empty folder to write into."""
    shard: int = 0
