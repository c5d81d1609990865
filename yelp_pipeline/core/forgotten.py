"""The users who asked to be forgotten, as keyed hashes, which keep them out without naming them.

A hash is the SHA-256 of a random key followed by the id, so DuckDB and Python compute it alike.
"""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, StringConstraints

from yelp_pipeline.core import sql
from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_record, sync, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked

# An erased review is remembered too, since a later update may name it without its author.
REVIEW = "review "

Hex = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]+$")]


def copies(home: Home) -> tuple[Path, Path]:
    """It is kept twice, so that the loss of one file or folder brings nobody back."""
    return home.forgotten, home.state / home.forgotten.name


def keyed_hash(key: str, user_id: str) -> str:
    return hashlib.sha256((key + user_id).encode(errors="replace")).hexdigest()


class Forgotten(BaseModel):
    """It is false when it is empty, and `user_id in forgotten` tests one id."""

    requests: dict[Hex, dict[Hex, str]]
    """By key and hash, when a user was forgotten, or "" for a review. A restore may add a key."""

    @classmethod
    def read(cls, home: Home) -> Self:
        """The union of the copies. It takes no lock."""
        present = [path for path in copies(home) if path.exists()]
        intact = [each for each in map(cls.from_file, present) if each is not None]
        if present and not intact:
            cause = f"{present[0]}, the record of forgotten users, is damaged and has no copy."
            raise PipelineError(cause, "Put back the one that you keep with the backups.")
        return cls(requests={}).union(*intact)

    @classmethod
    def from_file(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate(read_record(path))
        except ValueError:
            return None

    @classmethod
    def record(cls, home: Home, user_ids: Iterable[str] = (), *others: Self) -> Self:
        """Add users, or other records, durably. A user who is there already keeps their time."""
        with locked(home.lock_file("forgotten")):
            known = cls.read(home).union(*others)._adding(user_ids, now())
            for path in copies(home):
                if known and cls.from_file(path) != known:
                    write_json(path, known)
                    sync(path.parent)
        return known

    def with_reviews(self, review_ids: Iterable[str]) -> Self:
        return self._adding((REVIEW + each for each in review_ids), "")

    def _adding(self, ids: Iterable[str], time: str) -> Self:
        key = next(iter(self.requests), secrets.token_hex(16))
        new = {keyed_hash(key, each): time for each in ids if each not in self}
        return self.union(type(self)(requests={key: new})) if new else self

    def union(self, *others: Self) -> Self:
        requests: dict[str, dict[str, str]] = {}
        for record in (*others, self):
            for key, times in record.requests.items():
                requests.setdefault(key, {}).update(times)
        return self.model_copy(update={"requests": requests})

    @property
    def times(self) -> dict[str, str]:
        """When each user was forgotten, by hash."""
        return {each: at for times in self.requests.values() for each, at in times.items() if at}

    def __len__(self) -> int:
        return len(self.times)

    def __bool__(self) -> bool:
        return bool(self.requests)

    def __contains__(self, user_id: str) -> bool:
        return any(keyed_hash(key, user_id) in times for key, times in self.requests.items())

    def matches(self, column: str) -> str:
        """An SQL condition, never NULL, that `column` is a forgotten user's id.

        It costs 0.2 s for a million rows. It holds a subquery, which may reorder the rows.
        """
        terms = [
            f"sha256('{key}' || {column}) IN (SELECT unnest(split('{' '.join(times)}', ' ')))"
            for key, times in self.requests.items()
        ]
        return f"coalesce({' OR '.join(terms)}, false)" if terms else "false"

    def matches_in_order(self, value: str) -> str:
        """The same condition without a subquery, for a lambda too. It is four times slower."""
        terms = []
        for key, times in self.requests.items():
            buckets, hashed = [""] * 256, f"sha256('{key}' || {value})"
            for each in times:
                buckets[int(each[:2], 16)] += f"{each} "
            terms.append(f"contains(({buckets})[1 + ('0x' || {hashed}[:2])::INTEGER], {hashed})")
        return f"coalesce({' OR '.join(terms)}, false)" if terms else "false"

    def find(self, connection: sql.Connection, query: str) -> list[str]:
        """The forgotten users' ids in the first column of a query, in order. Do not store them."""
        if not self:
            return []
        found = f"SELECT DISTINCT id FROM ({query}) AS ids(id) WHERE {self.matches('id')}"
        return sorted(each for (each,) in connection.execute(found).fetchall())


NOBODY = Forgotten(requests={})
