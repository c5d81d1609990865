"""The steps of a refresh. Each is a function that takes a `StepContext` and fills its folder.

A step imports its libraries when it runs, so that parsing a DAG imports none of them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from yelp_pipeline.core.files import read_json
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.registry.records import GateRecord

if TYPE_CHECKING:
    from yelp_pipeline.learning.inputs import StepInputs

GATE_FILE = "verdict.json"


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

    def earlier(self, step: str, *models: str) -> Path | None:
        """A step's output in the previous release, if this code and these models made it too."""
        live = self.plan.previous_release()
        if not live or live.manifest.inputs.code != self.plan.inputs.code:
            return None
        for name in models:
            served = read_gate_record(self.inputs.folders[f"gate_{name}"])
            if served.provenance != live.manifest.models[name].provenance:
                return None
        return live.lookup(step)


def read_gate_record(gate_folder: Path) -> GateRecord:
    return GateRecord.model_validate(read_json(gate_folder / GATE_FILE))
