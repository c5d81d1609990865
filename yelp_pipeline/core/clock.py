"""The time, as the home's records write it."""

from datetime import UTC, datetime


def now() -> str:
    """ISO 8601 in UTC, so that later moments sort after earlier ones as text."""
    return datetime.now(UTC).isoformat()


def to_the_minute(moment: str) -> str:
    """One of those moments, for people to read."""
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M} UTC"
