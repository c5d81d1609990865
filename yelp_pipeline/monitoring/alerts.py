"""Alerts for the person on call, and the last events, which `status` reports."""

import html
import json
import logging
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
from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.settings import Settings

log = logging.getLogger(__name__)

Kind = Literal["failed", "suspect_data", "audit_failed", "not_live", "drift", "stale", "damaged"]
Event = Literal["last_success", "last_failure", "last_check"]

WEBHOOK_SECONDS = 10


def alert(settings: Settings, kind: Kind, message: str) -> None:
    log.warning("ALERT %s: %s", kind, message)
    post(settings, kind, message)


def post(settings: Settings, kind: Kind, message: str) -> None:
    """A webhook that fails never fails the caller."""
    from urllib.request import Request, urlopen

    if url := settings.monitoring.webhook_url:
        # Slack and compatible services show `text`, and would take <...> in it as a command.
        text = html.escape(f"yelp-pipeline {kind}: {message}", quote=False)
        body = {"kind": kind, "message": message, "at": now(), "text": text}
        try:
            request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
            urlopen(request, timeout=WEBHOOK_SECONDS).close()
        except Exception as error:
            log.warning(
                "The webhook did not take the alert: %s", str(error).replace(url, "its URL")
            )


def record_failure(settings: Settings, stage: str, error: BaseException) -> None:
    kinds: dict[type, Kind] = {
        SuspectData: "suspect_data",
        AuditFailed: "audit_failed",
        NotLive: "not_live",
    }
    kind, failure = kinds.get(type(error), "failed"), explain(error)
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
    post(settings, kind, f"{stage}: {failure}")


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
