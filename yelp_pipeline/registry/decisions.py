"""Who decided what about a version or a refresh, and when, as its page in MLflow shows it.

A description starts with the decisions, newest first. The tags hold the newest.
"""

import getpass
import re
from dataclasses import dataclass, field
from textwrap import shorten

from yelp_pipeline.core.clock import now, to_the_minute
from yelp_pipeline.core.markdown import as_markdown
from yelp_pipeline.registry.tracking import Tracking
from yelp_pipeline.registry.versions import Version

GATE, PIPELINE = "the gate", "the pipeline"
RUN_DESCRIPTION = "mlflow.note.content"
DECISION = re.compile(r"[A-Z][a-z ]+ \(.+, [\d-]+ [\d:]+ UTC\)\. ")
# MLflow's databases take a description of 5,000 characters.
MAX_DECISIONS, MAX_REASON_LENGTH = 5, 500


@dataclass(frozen=True)
class Decision:
    verdict: str
    by: str
    reason: str
    at: str = field(default_factory=now)

    @property
    def tags(self) -> dict[str, str]:
        return {"verdict": self.verdict, "decided_by": self.by, "decided_at": self.at}

    def prepend_to(self, description: str, body: str | None = None) -> str:
        """Add it to the decisions. `body` replaces the text that follows them."""
        paragraphs = list(filter(None, description.split("\n\n")))
        earlier = list(filter(DECISION.match, paragraphs))
        rest = [body] if body else [each for each in paragraphs if each not in earlier]
        reason = shorten(as_markdown(self.reason), MAX_REASON_LENGTH, placeholder=" ...")
        start = f"{self.verdict.capitalize()} ({as_markdown(self.by)}, "
        # A retry, or each refresh during a hold, would otherwise add the same line again.
        if not (earlier and earlier[0].startswith(start) and earlier[0].endswith(reason)):
            earlier.insert(0, f"{start}{to_the_minute(self.at)}). {reason}")
        return "\n\n".join([*earlier[:MAX_DECISIONS], *rest])


def record_on_version(
    store: Tracking, version: Version, decision: Decision, card: str | None = None
) -> None:
    client, name, number = store.client, version.name, version.number
    description = client.get_model_version(name, number).description or ""
    client.update_model_version(name, number, decision.prepend_to(description, card))
    for key, value in decision.tags.items():
        client.set_model_version_tag(name, number, key, value)


def record_on_run(
    store: Tracking, run_id: str, decision: Decision, body: str | None = None
) -> None:
    """A run that is lost, or that someone has deleted, is left alone."""
    from mlflow.entities import RunTag

    run = store.has_run(run_id) and store.client.get_run(run_id)
    if run and run.info.lifecycle_stage == "active":
        description = decision.prepend_to(run.data.tags.get(RUN_DESCRIPTION, ""), body)
        tags = decision.tags | {RUN_DESCRIPTION: description}
        store.client.log_batch(run_id, tags=[RunTag(*each) for each in tags.items()])


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return "a person"
