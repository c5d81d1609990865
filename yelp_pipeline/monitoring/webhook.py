"""Posting to the webhook. Its URL is a secret, so no message here quotes any part of it."""

import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import HTTPRedirectHandler, Request, build_opener

TIMEOUT_SECONDS = 10
MAX_REQUESTS = 5
# A longer wait would hold up the refresh, so the alert is left for a later command to send.
MAX_WAIT_SECONDS = 30
REDIRECTS = (301, 302, 307, 308)
BAD_BODY = (400, 413, 422)


class NotDelivered(Exception):
    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Refused(NotDelivered):
    """The webhook answered, and may well take another message."""

    def __init__(self, status: int) -> None:
        super().__init__(f"it answered with status {status}")
        self.is_final = status in BAD_BODY


class NoRedirects(HTTPRedirectHandler):
    """The standard handler repeats a POST as a GET without its body, and reports success."""

    def redirect_request(self, *_: Any) -> None:
        return None


def post(url: str, body: dict[str, Any]) -> bool:
    """Deliver the body or raise `NotDelivered`. Returns whether it was redirected on the way."""
    first_url, waited = url, 0.0
    for attempt in range(MAX_REQUESTS):
        if not (refusal := send(url, body)):
            return url != first_url
        if refusal.code in REDIRECTS and refusal.headers["Location"]:
            url, old = urljoin(url, refusal.headers["Location"]), url
            if url.partition(":")[0] not in ("https", old.partition(":")[0]):
                raise NotDelivered("it redirects to an address that is less secure")
        elif refusal.code == 429:
            wait = retry_after(refusal.headers["Retry-After"], default=2**attempt)
            if (waited := waited + wait) > MAX_WAIT_SECONDS or attempt == MAX_REQUESTS - 1:
                raise NotDelivered(f"it asks to wait {wait:.0f} s, with status 429", wait)
            time.sleep(wait)
        else:
            raise Refused(refusal.code)
    raise NotDelivered("it redirects too often")


def send(url: str, body: dict[str, Any]) -> HTTPError | None:
    """Make one request, and return the answer unless it is a success."""
    try:
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        build_opener(NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
    except HTTPError as refusal:
        refusal.close()
        return refusal
    except Exception as error:
        cause = getattr(error, "reason", error)
        reason = cause if isinstance(cause, OSError) else "its URL or its answer is not valid"
        raise NotDelivered(str(reason)) from None
    return None


def retry_after(header: str | None, default: float) -> float:
    """The seconds to wait, from a header that gives either those or a date."""
    with suppress(ValueError):
        return max(0, float(header or ""))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(header or "").timestamp() - time.time())
    return default
