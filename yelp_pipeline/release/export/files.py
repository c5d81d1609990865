"""Exporting to a folder or an S3-compatible store: a folder per release, and then a pointer."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from pyarrow import fs

from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.files import atomic_write, sync
from yelp_pipeline.core.home import RELEASE_ID
from yelp_pipeline.release.export.copies import ExportRequest, copy_name, verified_parquet
from yelp_pipeline.release.export.targets import folder_of, split_url
from yelp_pipeline.release.reader import MANIFEST, Release
from yelp_pipeline.settings.export import Export

POINTER, OWNER, RELEASES = "current.json", "owner.json", "releases"
COPY_NAME = re.compile(rf"{RELEASE_ID}\.[0-9a-f]{{16}}")
CHUNK_BYTES = 16 << 20


def export(request: ExportRequest, settings: Export) -> None:
    store, live = Store(str(settings.files_url)), request.live
    claim(store, request)
    folder = f"{RELEASES}/{copy_name(live)}"
    upload(store, live, folder)

    kept = {copy_name(release) for release in [live, *request.kept]}
    replaced = store.read_json(POINTER).get("path")
    if replaced != folder:
        store.write_json(POINTER, {"release_id": live.id, "path": folder})
        if replaced and Path(replaced).name not in kept:
            time.sleep(settings.grace_seconds)
    for name in filter(COPY_NAME.fullmatch, store.sizes(RELEASES).keys() - kept):
        store.files.delete_dir(store.path(f"{RELEASES}/{name}"))


def claim(store: "Store", request: ExportRequest) -> None:
    found, owner = store.sizes(""), store.read_json(OWNER)
    if "home_id" in owner:
        request.require_ownership(owner)
    elif OWNER in found or POINTER in found or store.sizes(RELEASES):
        raise PipelineError(
            f"It already holds a {POINTER}, {OWNER} or {RELEASES}/ that no home has claimed.",
            "Nothing was changed. Name a new or empty folder in `export.files_url`.",
        )
    if owner != request.owner:
        store.write_json(OWNER, request.owner)


def upload(store: "Store", release: Release, folder: str) -> None:
    """Write what the copy lacks. An upload that fails may leave a file that is too short."""
    sizes = store.sizes(folder)
    for table in release.manifest.tables:
        path = release.parquet(table)
        if sizes.get(path.name) != path.stat().st_size:
            source = verified_parquet(release, table)
            with source.open("rb") as file, store.writing(f"{folder}/{path.name}") as target:
                shutil.copyfileobj(file, target, CHUNK_BYTES)
    if not store.read_json(f"{folder}/{MANIFEST}"):
        store.write_json(f"{folder}/{MANIFEST}", release.manifest_record)


class Store:
    """A folder or a bucket's prefix. Names are relative to it."""

    def __init__(self, url: str) -> None:
        self.is_local = not url.startswith("s3://")
        if self.is_local:
            self.files, self.root = fs.LocalFileSystem(), str(folder_of(url))
        else:
            self.files, self.root = s3_file_system(url), unquote(split_url(url)[2]).rstrip("/")

    def path(self, name: str) -> str:
        return f"{self.root}/{name}".rstrip("/")

    def sizes(self, folder: str) -> dict[str, int | None]:
        """The folder's entries, if it exists. A subfolder has no size."""
        listing = fs.FileSelector(self.path(folder), allow_not_found=True)
        return {each.base_name: each.size for each in self.files.get_file_info(listing)}

    def read_json(self, name: str) -> dict[str, Any]:
        """It is empty if the file is missing or damaged."""
        try:
            with self.files.open_input_stream(self.path(name)) as file:
                found = json.loads(file.read())
        except (FileNotFoundError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}

    def write_json(self, name: str, value: dict[str, Any]) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(value, indent=2).encode())

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears in one step: by a rename, or in a store when its upload ends."""
        if not self.is_local:
            with self.files.open_output_stream(self.path(name)) as file:
                yield file
            return
        path = Path(self.path(name))
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            yield file
        sync(path.parent)


def s3_file_system(url: str) -> fs.FileSystem:
    """Without keys in the URL, the AWS library finds them in its usual variables and files."""
    _, login, _, given = split_url(url)
    access_key, _, secret_key = (unquote(each) or None for each in login.partition(":"))
    defaults = {
        "endpoint_override": os.environ.get("AWS_ENDPOINT_URL_S3")
        or os.environ.get("AWS_ENDPOINT_URL"),
        "region": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
    }
    options = defaults | dict(given)
    if options["endpoint_override"]:
        # A store of one's own is no reason to ask a cloud's metadata service for keys or a region.
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        options["region"] = options["region"] or "us-east-1"
    return fs.S3FileSystem(
        access_key=access_key,
        secret_key=secret_key,
        connect_timeout=10,
        request_timeout=60,
        # A small file then goes in one request, and a large one holds only one part in memory.
        allow_delayed_open=True,
        background_writes=False,
        **options,
    )
