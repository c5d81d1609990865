"""How many users are forgotten, how many are still to be erased, and by when."""

from datetime import UTC, datetime, timedelta
from typing import Any

from yelp_pipeline.core.erasure_log import ErasureLog
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.settings import Settings

# With the most that `retention.erase_after_days` allows, this still ends within 30 days.
GRACE = timedelta(days=2)


def erasure_status(settings: Settings) -> dict[str, Any]:
    forgotten, record = Forgotten.read(settings.paths), ErasureLog.read(settings.paths)
    pending, moment = record.pending(forgotten), datetime.now(UTC)
    delay = timedelta(days=settings.retention.erase_after_days)
    times = [datetime.fromisoformat(at) + delay for at in [*pending, record.unreadable_since] if at]
    # An erasure that was cut short is due again at once.
    times += [datetime.fromisoformat(record.started_at)] if record.started_at else []
    due = min(times, default=None)
    problem = None
    if due and moment > due + GRACE:
        problem = (
            f"The erasure of forgotten users has been due since {due:%Y-%m-%d}. "
            "Run `yelp-pipeline forget --now`."
        )
    return {
        "forgotten": len(forgotten),
        "pending": len(pending),
        "due_at": due and due.isoformat(),
        "is_due": bool(due and due <= moment),
        "started_at": record.started_at,
        "finished_at": record.finished_at,
        "problem": problem,
    }


def describe_erasure(found: dict[str, Any]) -> str:
    text = f"Forgotten users: {found['forgotten']:,}"
    if not found["due_at"]:
        return f"{text}, all erased."
    text += f", of whom {found['pending']:,} are still to be erased."
    if found["started_at"]:
        return f"{text} An erasure is running, or was cut short: `forget --now` completes it."
    return f"{text} The erasure is due on {found['due_at'][:10]}, or at once with `forget --now`."
