"""Alerts for the person on call, and the last events, which `status` reports."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import (
    AuditFailed,
    NoData,
    NotLive,
    PipelineError,
    SuspectData,
    explain,
)
from yelp_pipeline.core.files import digest, read_record, write_json
from yelp_pipeline.core.home import RELEASE_ID, Home
from yelp_pipeline.monitoring.outbox import Alert, sending
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)

Kind = Literal[
    "failed", "suspect_data", "audit_failed", "not_live", "drift", "stale", "damaged",
    "export_failed",
]  # fmt: skip
Event = Literal["last_success", "last_failure", "last_check"]

FAILURES: dict[type, Kind] = {
    SuspectData: "suspect_data",
    AuditFailed: "audit_failed",
    NotLive: "not_live",
}
# What differs between two reports of one problem: a release's id, a time, a digest or an address.
VARYING = re.compile(rf"{RELEASE_ID}|\d{{4}}-\d\d-\d\d[T ][\d:.]+|[0-9a-f]{{8,}}")


def alert(settings: Settings, kind: Kind, message: str, subject: str | None = "") -> None:
    """Log a problem, and post it unless the alert of this kind and subject is still open.

    With None for a subject it is a single notice, which is never open and never resolved.
    """
    log.warning("ALERT %s: %s", kind, message)
    post(settings, kind, message, subject)


def post(settings: Settings, kind: Kind, message: str, subject: str | None) -> None:
    """A webhook that fails never fails the caller."""
    if url := settings.monitoring.webhook_url:
        with sending(settings.paths, url) as outbox:
            key = digest(kind, now() if subject is None else subject)
            new = Alert(id=key, kind=kind, message=message, at=now())
            if new.id not in outbox.open:
                outbox.unsent.append(new)
                if subject is not None:
                    outbox.open[new.id] = new


def resolve(settings: Settings, *kinds: Kind, subject: str | None = None) -> None:
    """Say that the open alerts of these kinds have ended, and send whatever is still unsent."""
    if url := settings.monitoring.webhook_url:
        with sending(settings.paths, url) as outbox:
            for key, found in list(outbox.open.items()):
                if found.kind in kinds and (subject is None or key == digest(found.kind, subject)):
                    log.info("The alert %s has ended.", found.kind)
                    outbox.unsent.append(outbox.open.pop(key).resolution())


def record_success(settings: Settings, release: Release) -> None:
    """A refresh has ended with this release live."""
    save_event(settings.paths, "last_success", release_id=release.id)
    drift: list[Kind] = [] if release.manifest.drift.drifted else ["drift"]
    resolve(settings, "failed", *FAILURES.values(), *drift)


def record_failure(settings: Settings, stage: str, error: BaseException) -> None:
    kind, failure = FAILURES.get(type(error), "failed"), explain(error)
    # On a full disk, or in a folder that is no home, only the alert can go out.
    with suppress(OSError, PipelineError):
        save_event(
            settings.paths,
            "last_failure",
            stage=stage,
            kind=kind,
            cause=failure.cause,
            fix=failure.fix,
        )
    # The error itself follows in the log.
    log.warning("ALERT %s: in %s", kind, stage)
    # Each other kind is one problem, whatever its figures are.
    subject = VARYING.sub("", f"{stage} {failure.cause}") if kind == "failed" else ""
    post(settings, kind, f"{stage}: {failure}", subject)


@contextmanager
def alert_on_failure(settings: Settings, stage: str) -> Iterator[None]:
    """Record and alert on a failure in the block, and raise it again."""
    try:
        yield
    except NoData:
        raise
    except Exception as error:
        record_failure(settings, stage, error)
        raise


def save_event(home: Home, event: Event, **facts: Any) -> None:
    home.claim()
    write_json(home.state / f"{event}.json", {"at": now()} | facts)


def read_event(home: Home, event: Event) -> dict[str, Any] | None:
    return read_record(home.state / f"{event}.json") or None
