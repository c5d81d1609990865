"""The alerts that are open, and the messages that the webhook has yet to take."""

import html
import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from pydantic import BaseModel, ValidationError

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.monitoring.webhook import NotDelivered, Refused, post

log = logging.getLogger(__name__)

FILE = "alerts.json"
MAX_UNSENT = 100
MAX_RETRY_AFTER_SECONDS = 24 * 3600


class Alert(BaseModel):
    id: str
    """The same for an alert and for the message that resolves it."""
    kind: str
    message: str
    at: str
    resolves: str | None = None

    def resolution(self) -> "Alert":
        message = f"This has ended: {self.message}"
        return Alert(id=self.id, kind="resolved", message=message, at=now(), resolves=self.kind)

    def body(self) -> dict[str, str]:
        # Slack and compatible services show `text`, and would take <...> in it as a command.
        text = html.escape(f"yelp-pipeline {self.kind}: {self.message}", quote=False)
        return self.model_dump(exclude_none=True) | {"text": text}


class Outbox(BaseModel):
    open: dict[str, Alert] = {}
    unsent: list[Alert] = []
    not_before: float = 0
    """The time until which the webhook has asked not to be called."""

    @classmethod
    def read(cls, home: Home) -> Self:
        with suppress(ValidationError, OSError):
            return cls.model_validate(read_record(home.state / FILE))
        return cls()

    def send(self, url: str) -> None:
        """Post what is unsent, oldest first. A failure is logged, and never raised."""
        self.unsent = self.unsent[-MAX_UNSENT:]
        try:
            if self.unsent and (wait := self.not_before - time.time()) > 0:
                raise NotDelivered(f"it has asked to wait another {wait:.0f} s", wait)
            for alert in list(self.unsent):
                self.send_one(url, alert)
        except NotDelivered as error:
            self.not_before = time.time() + min(error.retry_after, MAX_RETRY_AFTER_SECONDS)
            log.warning("The webhook did not take the alert: %s. The next run retries.", error)

    def send_one(self, url: str, alert: Alert) -> None:
        """A message that the webhook refuses does not hold up those behind it."""
        try:
            if post(url, alert.body()):
                log.warning("The webhook has moved. Update `monitoring.webhook_url`.")
        except Refused as error:
            log.warning("The webhook did not take the alert %s: %s.", alert.kind, error)
            if not error.is_final:
                return
        # An earlier message about the same problem is out of date now.
        self.unsent = [each for each in self.unsent if each.id != alert.id or each.at > alert.at]


@contextmanager
def sending(home: Home, url: str) -> Iterator[Outbox]:
    """Yield the outbox to be changed, and then send what it holds."""

    def save() -> None:
        with suppress(OSError):
            if is_locked and outbox != Outbox.read(home):
                write_json(home.state / FILE, outbox)

    with ExitStack() as stack:
        is_locked = False
        # On a full disk, or in a folder that is no home, an alert must still go out.
        with suppress(OSError, PipelineError):
            stack.enter_context(locked(home.lock_file("alerts")))
            is_locked = True
        yield (outbox := Outbox.read(home))
        # A process that is killed while it waits for the webhook then loses nothing.
        save()
        outbox.send(url)
        save()
