"""The targets that the settings name, and the record of each one's last export."""

import fcntl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qsl, unquote

from yelp_pipeline.core.files import read_record, write_json
from yelp_pipeline.core.home import Home
from yelp_pipeline.release.export.copies import copy_name
from yelp_pipeline.release.reader import Release
from yelp_pipeline.settings import Settings

LOCK = "export"
# The options of a URL that say where it leads. Any other may be a secret.
ADDRESS_OPTIONS = ("host", "port", "dbname", "service", "endpoint_override")


@dataclass(frozen=True)
class Target:
    kind: Literal["postgres", "files"]
    url: str = field(repr=False)
    location: str
    """Where it is, without any credential."""

    def record(self, home: Home) -> dict[str, Any]:
        """What the last exports did. It is empty if they went somewhere else."""
        found = read_record(records_folder(home) / f"{self.kind}.json")
        return found if found.get("location") == self.location else {}

    def update_record(self, home: Home, **facts: Any) -> None:
        record = self.record(home) | {"location": self.location} | facts
        write_json(records_folder(home) / f"{self.kind}.json", record)

    def redact(self, text: str) -> str:
        """A library's message without the URL's password or keys."""
        _, login, _, options = split_url(self.url)
        name, _, password = login.partition(":")
        secrets = [password, *(value for key, value in options if "password" in key)]
        # A store's login starts with an access key, and a database's with a role's name.
        for secret in filter(None, secrets + [name] * (self.kind == "files")):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text


def records_folder(home: Home) -> Path:
    return home.state / "exports"


def targets(settings: Settings) -> list[Target]:
    """Those that are set. Files come first, because they take seconds and a database minutes."""
    export, found = settings.export, []
    if url := export.files_url:
        location = without_credentials(url) if url.startswith("s3://") else str(folder_of(url))
        found.append(Target("files", url, location))
    if url := export.postgres_url:
        location = f"{without_credentials(url)} (schema {export.postgres_schema})"
        found.append(Target("postgres", url, location))
    return found


def folder_of(url: str) -> Path:
    path = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return Path(path).expanduser().absolute()


def split_url(url: str) -> tuple[str, str, str, list[tuple[str, str]]]:
    """The scheme, the login, the host with the path, and the options."""
    scheme, _, rest = url.partition("://")
    login, _, rest = rest.rpartition("@")
    address, _, query = rest.partition("?")
    return scheme, login, address, parse_qsl(query)


def without_credentials(url: str) -> str:
    scheme, _, address, options = split_url(url)
    shown = (f"{key}={value}" for key, value in options if key in ADDRESS_OPTIONS)
    return f"{scheme}://{address}?{'&'.join(shown)}".removesuffix("?")


def export_status(settings: Settings, live: Release | None) -> list[dict[str, Any]]:
    """Each target's state, from the home's records alone."""
    home = settings.paths
    return [describe(target, target.record(home), live, home) for target in targets(settings)]


def describe(
    target: Target, record: dict[str, Any], live: Release | None, home: Home
) -> dict[str, Any]:
    is_current = not live or record.get("copy") == copy_name(live)
    problem = record.get("error")
    if not problem and (record.get("unfinished") or not is_current) and not is_exporting(home):
        state = "was interrupted" if record.get("unfinished") else "is behind the live release"
        problem = f"The export to {target.location} {state}. Run `yelp-pipeline export`."
    return {
        "target": target.kind,
        "location": target.location,
        "release_id": record.get("release_id"),
        "exported_at": record.get("exported_at"),
        "up_to_date": is_current and not problem,
        "problem": problem,
    }


def is_exporting(home: Home) -> bool:
    """Whether a process holds the lock. It writes nothing, since a monitor may only read."""
    with suppress(FileNotFoundError), (home.state / f"{LOCK}.lock").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
