"""Recognising a forgotten user's rows in a delivery: as typed rows, and as raw text."""

import json
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from yelp_pipeline.core.forgotten import REVIEW, Forgotten
from yelp_pipeline.ingest.columns import standard_name

FORGOTTEN = "its user is forgotten"
# What may be an id in free text. An escape such as \n is matched too, so that it joins no id.
TOKEN = re.compile(r"""\\.|[^\s"'\\,;|()\[\]{}<>=&?/]+""")
# A shorter value may equal an id by chance, so it counts only in a column of ids.
MIN_DISTINCTIVE_LENGTH = 8
ROW_END = re.compile(r"\n(?=\s*\{)|\}(?=\s*,\s*\{)|\Z")
SEPARATOR = re.compile(r"\s*,\s*|[ \t\r]*\n|")
AUTHOR = re.compile(r'"user_id"\s*:\s*"([^"]+)"', re.IGNORECASE)
DECODER = json.JSONDecoder(strict=False)


def without_forgotten(
    query: str, problem: str, columns: Collection[str], forgotten: Forgotten
) -> tuple[str, str]:
    """The query and the problem for `FileMerge.append`, with forgotten users' rows made bad.

    They are also blanked, because a row that is appended and deleted may still reach the disk.
    """
    if not forgotten or "user_id" not in columns:
        return query, problem
    subject = f"coalesce(user_id, '{REVIEW}' || review_id)" if "review_id" in columns else "user_id"
    values = {name: name for name in columns}
    if "friends" in columns:
        is_kept = f"lambda friend: NOT {forgotten.matches_in_order('friend')}"
        values["friends"] = f"or_null(list_filter(friends, {is_kept}))"
    blanked = (f"if(is_forgotten, NULL, {value}) AS {name}" for name, value in values.items())
    marked = f"SELECT *, {forgotten.matches_in_order(subject)} AS is_forgotten FROM ({query})"
    return (
        f"SELECT * REPLACE ({', '.join(blanked)}) FROM ({marked})",
        f"CASE WHEN is_forgotten THEN '{FORGOTTEN}' ELSE {problem} END",
    )


class RowEraser:
    """Removes forgotten users from rows as they were delivered, whether or not those are valid."""

    def __init__(self, forgotten: Forgotten, renames: Mapping[str, str]) -> None:
        self.forgotten = forgotten
        ours = {theirs.strip().lower(): name for theirs, name in renames.items()}
        self.column = cache(lambda field: standard_name(ours.get(field.lower()) or field))

    def is_named_in(self, text: str) -> bool:
        """Whether a word or a quoted string is the id of a forgotten user, or of their review."""
        candidates = {*TOKEN.findall(text), *text.split('"')}
        return any(each in self.forgotten or REVIEW + each in self.forgotten for each in candidates)

    def is_theirs(self, row: Mapping[str, Any]) -> bool:
        values = {self.column(field): value for field, value in row.items()}
        if values.get("user_id") not in (None, ""):
            return str(values["user_id"]).strip() in self.forgotten
        return f"{REVIEW}{values.get('review_id')}" in self.forgotten or any(
            isinstance(value, str)
            and len(value) >= MIN_DISTINCTIVE_LENGTH
            and value in self.forgotten
            for value in values.values()
        )

    def value(self, value: Any) -> Any:
        """A parsed value without their rows and friendships, or None if it is itself their row."""
        if isinstance(value, list):
            rows = (each for each in value if not (isinstance(each, dict) and self.is_theirs(each)))
            return list(map(self.value, rows))
        if not isinstance(value, dict):
            return value
        if self.is_theirs(value):
            return None
        return {
            field: self.friends(each) if self.column(field) == "friends" else self.value(each)
            for field, each in value.items()
        }

    def friends(self, friends: Any) -> Any:
        if isinstance(friends, list):
            return [each for each in friends if str(each) not in self.forgotten]
        if not isinstance(friends, str):
            return friends
        for each in filter(self.forgotten.__contains__, set(TOKEN.findall(friends))):
            item = rf"""(?<![\w-])(u?['"])?{re.escape(each)}['"]?(?![\w-])"""
            friends = re.sub(rf"{item}, ?|(, ?)?{item}", "", friends)
        return friends

    def unparsed(self, text: str) -> str:
        """A broken row is dropped if it names them, unless it is clearly another user's."""
        if not self.is_named_in(text):
            return text
        authors = AUTHOR.findall(text)
        is_anothers = authors and not any(each in self.forgotten for each in authors)
        return str(self.friends(text)) if is_anothers else ""

    def text(self, text: str) -> str:
        """A row, or JSON with any number of them. What is kept keeps its spelling."""
        start = text.find("{")
        if start < 0 or text[:start].strip("\ufeff[ \t\r\n"):
            return self.unparsed(text)
        kept, end = [], 0
        while (start := text.find("{", end)) >= 0:
            kept.append(text[end:start])
            row, end = self._row_at(text, start)
            if row:
                kept.append(row)
                continue
            end = SEPARATOR.match(text, end).end()  # type: ignore[union-attr]
            if text[end : end + 80].lstrip().startswith("]"):
                kept = [re.sub(r",(\n?)\s*\Z", r"\1", "".join(kept))]
        return "".join([*kept, text[end:]])

    def _row_at(self, text: str, start: int) -> tuple[str, int]:
        try:
            row, end = DECODER.raw_decode(text, start)
            kept = self.value(row)
        except (ValueError, RecursionError):
            end = ROW_END.search(text, start).end()  # type: ignore[union-attr]
            return self.unparsed(text[start:end]), end
        return text[start:end] if kept == row else "" if kept is None else json.dumps(kept), end
