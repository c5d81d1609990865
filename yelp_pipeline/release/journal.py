"""The one record of what was made live, so that tables and aliases move together.

A switch is written here first and then carried out, and whoever comes next finishes one that was
cut short. Hold `switching(home)` to change anything.
"""

from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from yelp_pipeline.core.clock import now
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import read_json, replacing, sync, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.core.locks import locked
from yelp_pipeline.release.reader import Release

if TYPE_CHECKING:
    from yelp_pipeline.registry.versions import Registry


def switching(home: Home) -> AbstractContextManager[None]:
    return locked(home.lock_file("publishing"))


@dataclass
class Journal:
    history: list[str] = field(default_factory=list)
    """The releases that a rollback walks back through. The last is live."""
    replaced_at: dict[str, str] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """Where the pipeline last put each champion. An alias found elsewhere is a person's choice."""
    moving: dict[str, str | None] = field(default_factory=dict)
    """Aliases still to be moved, and the version that each must still be at; None for any."""
    held_since: str | None = None
    blocked: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, home: Home) -> Self:
        path = home.state / "journal.json"
        return cls(**read_json(path)) if path.exists() else cls()

    def write(self, home: Home) -> None:
        write_json(home.state / "journal.json", asdict(self))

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
        self.write(home)
        self.link(home)

    def link(self, home: Home) -> None:
        if not self.history:
            return
        target = Path(home.releases.name) / self.history[-1]
        if not (home.current.is_symlink() and home.current.readlink() == target):
            with replacing(home.current) as aside:
                aside.symlink_to(target)
            sync(home.published)

    def complete(self, home: Home, registry: "Registry") -> None:
        """Carry out whatever is written here and not yet done."""
        self.link(home)
        if self.moving:
            found = registry.aliases()
            for name, expected in self.moving.items():
                if self.aliases[name] not in (each.number for each in registry.versions(name)):
                    # Someone deleted the version, so the alias stays where it is.
                    del self.aliases[name]
                elif expected in (None, found.get(name)):
                    registry.point_champion(name, self.aliases[name])
            self.moving = {}
            self.write(home)


def release_before(home: Home, release: Release) -> str:
    kept = {release.id for release in Release.all(home)} - {release.id}
    history = takewhile(lambda each: each != release.id, Journal.read(home).history)
    if earlier := [each for each in history if each in kept]:
        return earlier[-1]
    fix = f"Name one of the kept releases: {', '.join(sorted(kept))}." if kept else ""
    raise PipelineError(f"No release that was live before {release.id} is kept.", fix)
