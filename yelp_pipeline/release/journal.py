"""A write-ahead journal of what is live and what is excluded, so tables and aliases move together.

A switch is written here first and then carried out. If the process dies in between, the next
command completes it. Hold `publish_lock(home)` to change anything.
"""

from contextlib import AbstractContextManager, suppress
from datetime import date
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import atomic_write, read_record, remove, sync, write_json
from yelp_pipeline.core.forgotten import Forgotten
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.ingest import warehouse
from yelp_pipeline.release.manifest import InputDigests
from yelp_pipeline.release.reader import MANIFEST, Release


def publish_lock(home: Home) -> AbstractContextManager[None]:
    return locked(home.lock_file("publishing"))


def copies(home: Home) -> tuple[Path, Path]:
    """It is kept twice, so that the loss of one file or folder lifts no block and no hold."""
    return home.journal, home.state / "journal.json"


class Approval(BaseModel):
    """A person's approval of new models, until a release goes live."""

    by: str
    inputs: InputDigests
    as_of: date
    verdicts: dict[str, str]
    """The gate's verdict on each model that they were shown."""
    retrained: bool
    """Whether all models were retrained, which the next refresh must then do too."""


class Journal(BaseModel):
    history: list[str]
    """The releases that a rollback walks back through. The last is live."""
    replaced_at: dict[str, str] = {}
    aliases: dict[str, str] = {}
    """Where the pipeline last put each champion. An alias found elsewhere is a person's choice."""
    moving: dict[str, str | None] = {}
    """The aliases that are still to be moved to the live release's versions, and the version that
    each must still be at, or None for any."""
    registry_is_remote: bool = False
    held_since: str | None = None
    held_by: str = "a person"
    approval: Approval | None = None
    declined_as_of: date | None = None
    """The as-of date of the last new models that a person declined to approve."""
    declined_settings: dict[str, tuple[str, str]] = {}
    """Each champion that a person kept by declining, and the digest of the settings then."""
    blocked: list[str] = []
    closed: list[str] = []
    """The closed businesses, as of the last time that the warehouse could be read."""
    forgotten: Forgotten | None = None
    """A copy of their record, so that a restore needs only this file and a backup."""

    @classmethod
    def read(cls, home: Home) -> Self:
        journal = cls._stored(home) or cls._from_releases(home)
        journal.forgotten = Forgotten.read(home) or journal.forgotten
        # A rollback must work with a lost or damaged warehouse, and must lift no closure then.
        if home.warehouse.exists():
            with suppress(PipelineError):
                data = warehouse.state(home)
                journal.closed = data.closed if data else []
        return journal

    @classmethod
    def _stored(cls, home: Home) -> Self | None:
        for path in copies(home):
            with suppress(ValidationError):
                return cls.model_validate(read_record(path))
        return None

    @classmethod
    def _from_releases(cls, home: Home) -> Self:
        """What the live release tells, where no copy of the journal is left."""
        live = Release.find_linked(home)
        if not live:
            return cls(history=[])
        history = list(filter(None, [live.manifest.previous, live.id]))
        return cls(history=history, blocked=live.manifest.blocked, closed=live.manifest.closed)

    def write(self, home: Home) -> None:
        for path in copies(home):
            write_json(path, self)

    def save(self, home: Home) -> None:
        """Write it, unless both copies are up to date."""
        if any(read_record(path) != self.model_dump(mode="json") for path in copies(home)):
            self.write(home)

    def live(self, home: Home) -> Release | None:
        """The live release, unless there is none or its manifest is lost."""
        return Release.find(home, self.history[-1]) if self.history else None

    def last_served(self, home: Home) -> Release | None:
        """The live release or, if its manifest is lost, the last one before it."""
        return next(filter(None, (Release.find(home, each) for each in self.history[::-1])), None)

    def pinned(self, aliases: dict[str, str]) -> set[str]:
        """The models whose champion a person chose."""
        return {
            name for name, number in aliases.items() if number != self.aliases.get(name, number)
        }

    def switch(self, home: Home, history: list[str]) -> None:
        """Make the last release of `history` live."""
        if self.history and self.history[-1] != history[-1]:
            self.replaced_at[self.history[-1]] = now()
        self.history = history
        self.save(home)
        self.link(home)

    def link(self, home: Home) -> None:
        if not (live := self.live(home)):
            return
        target = live.folder.relative_to(home.published)
        if not home.current.is_symlink() and (home.current / MANIFEST).exists():
            # A backup tool that follows links has restored the link as a copy of its release.
            remove(home.current)
        if not (home.current.is_symlink() and home.current.readlink() == target):
            with atomic_write(home.current) as temporary:
                temporary.symlink_to(target)
            sync(home.published)

    def release_before(self, home: Home, release_id: str | None = None) -> str:
        """The last kept release that was live before this one, or before the live one."""
        release_id = release_id or (self.history[-1] if self.history else Release.live(home).id)
        kept = {release.id for release in Release.all(home)} - {release_id}
        if earlier := [each for each in self.history_before(release_id) if each in kept]:
            return earlier[-1]
        fix = f"Name one of the kept releases: {', '.join(sorted(kept))}." if kept else ""
        raise PipelineError(f"No release that was live before {release_id} is kept.", fix)

    def history_before(self, release_id: str) -> list[str]:
        """All of the history, if the release is not in it."""
        return self.history[: [*self.history, release_id].index(release_id)]
